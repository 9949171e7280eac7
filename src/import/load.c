// Tells what kind of file a model is, and hands it to that kind's reader.
#include "base/numbers.h"
#include "import/onnx/onnx.h"
#include "import/tflite/tflite.h"
#include "ops/operator.h"

#include <ctype.h>
#include <string.h>

typedef struct model_source {
    const char *path; // null for a model in memory
    oc_bytes bytes;
} model_source;

#define SIGNATURE(offset, literal) offset, literal, sizeof(literal) - 1

// Files that are often taken for a model.
static const struct {
    size_t offset;
    const char *signature;
    size_t size;
    oc_status status;
    const char *message;
} other_formats[] = {
    {SIGNATURE(4, "ORTM"), OC_UNSUPPORTED,
     "this is in ONNX Runtime's own format; use the ONNX file that it was made from"},
    {SIGNATURE(0, "version https://git-lfs"), OC_INVALID,
     "this is a Git LFS pointer, not the model; fetch it with 'git lfs pull'"},
    {SIGNATURE(0, "PK\3\4"), OC_INVALID,
     "this is a PyTorch file or another zip archive; export the model to ONNX, or unpack it"},
    {SIGNATURE(0, "\x80\x02\x8a\x0a"), OC_INVALID,
     "this is a PyTorch file; export the model to ONNX"},
    {SIGNATURE(4, "\0\0\0\0{\""), OC_INVALID,
     "this is a safetensors file, which holds weights but no network; export the model to ONNX"},
};

static bool has_at(oc_bytes file, size_t offset, const char *signature, size_t size) {
    return file.size >= offset + size && !memcmp(file.data + offset, signature, size);
}

static bool is_markup(oc_bytes file) {
    size_t start = has_at(file, SIGNATURE(0, "\xef\xbb\xbf")) ? 3 : 0;
    while (start < file.size && isspace(file.data[start]))
        start++;
    return has_at(file, SIGNATURE(start, "<"));
}

static void refuse_other_formats(oc_scope *scope, oc_bytes file) {
    if (file.size == 0)
        oc_throw(scope, OC_INVALID, "the file is empty");
    for (int i = 0; i < OC_COUNT(other_formats); i++)
        if (has_at(file, other_formats[i].offset, other_formats[i].signature,
                   other_formats[i].size))
            oc_throw(scope, other_formats[i].status, "%s", other_formats[i].message);
    if (is_markup(file))
        oc_throw(scope, OC_INVALID,
                 "this is an HTML page or XML, not a model; download the raw file");
}

static void read_model(oc_graph *graph, void *context) {
    const model_source *source = context;
    oc_bytes file = source->path ? oc_map_file(graph, source->path) : source->bytes;
    if (has_at(file, SIGNATURE(4, "TFL3"))) {
        oc_tflite_read(graph, file);
        return;
    }
    refuse_other_formats(&graph->scope, file);
    oc_onnx_read(graph, file, source->path);
}

bool oc_operator_is_supported(const char *name) {
    return oc_find_operator(name) || oc_tflite_translates(name);
}

// The rows named "tflite." are what translations use; no file has them.
const char *oc_supported_operator(int index) {
    const oc_operator *row;
    for (int i = 0; (row = oc_operator_at(i)); i++)
        if (!oc_is_tflite_operator(row->name) && index-- == 0)
            return row->name;
    return oc_tflite_operator(index);
}

oc_graph *oc_graph_load(const char *path, oc_error *error) {
    if (!path) {
        oc_fail(error, OC_INVALID, "the model's path is null");
        return NULL;
    }
    oc_graph *graph = oc_graph_build(read_model, &(model_source){.path = path}, error);
    if (!graph && error)
        oc_fail(error, error->status, "%s: %s", path, error->message);
    return graph;
}

oc_graph *oc_graph_load_memory(const void *data, size_t bytes, oc_error *error) {
    if (!data) {
        oc_fail(error, OC_INVALID, "the model's data is null");
        return NULL;
    }
    return oc_graph_build(read_model, &(model_source){.bytes = {data, bytes}}, error);
}
