// Opens a file and hands it to the decoder that its first byte asks for.
#include "io/reader.h"

#include "base/file_status.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct loaded_file {
    oc_file file;
    oc_reader reader;
} loaded_file;

typedef struct load_request {
    const char *path; // null for bytes in memory
    const void *data;
    size_t bytes;
    bool keeps_all;
    oc_reader *reader;
} load_request;

static void close_stream(void *stream) {
    fclose(stream);
}

static FILE *keep_open(oc_scope *scope, FILE *stream) {
    if (!stream)
        oc_throw(scope, oc_file_status(), "cannot be opened: %s", strerror(errno));
    oc_defer(scope, close_stream, stream);
    return stream;
}

FILE *oc_open_for_reading(oc_scope *scope, const char *path) {
    if (!path)
        oc_throw(scope, OC_INVALID, "the path is null");
    scope->subject = path;
    return keep_open(scope, fopen(path, "rbe"));
}

size_t oc_read_up_to(oc_scope *scope, FILE *stream, void *data, size_t bytes) {
    size_t got = fread(data, 1, bytes, stream);
    if (ferror(stream))
        oc_throw(scope, oc_file_status(), "cannot be read: %s", strerror(errno));
    return got;
}

void oc_read_exactly(oc_reader *reader, void *data, size_t bytes) {
    if (oc_read_up_to(reader->scope, reader->stream, data, bytes) < bytes)
        oc_throw(reader->scope, OC_INVALID, "the file is cut short");
}

void *oc_replace_memory(oc_reader *reader, size_t bytes) {
    void *before = reader->memory;
    reader->memory = NULL;
    oc_defer(reader->scope, free, before);
    reader->memory = malloc(bytes ? bytes : 1);
    if (!reader->memory)
        oc_throw(reader->scope, OC_OUT_OF_MEMORY, "out of memory for %zu bytes", bytes);
    return reader->memory;
}

void oc_refuse_format(oc_reader *reader) {
    oc_throw(reader->scope, OC_INVALID,
             "not a JPEG, PNG, BMP, PNM or .npy file; convert it to one of these");
}

static void decode(void *context) {
    const load_request *request = context;
    oc_reader *reader = request->reader;
    oc_scope *scope = reader->scope;
    if (request->path)
        reader->stream = oc_open_for_reading(scope, request->path);
    else if (request->data && request->bytes)
        reader->stream = keep_open(scope, fmemopen((void *)request->data, request->bytes, "rb"));
    else
        oc_throw(scope, OC_INVALID, "no path and no bytes were given");

    uint8_t first;
    if (!oc_read_up_to(scope, reader->stream, &first, 1))
        oc_throw(scope, OC_INVALID, "the file is empty");
    ungetc(first, reader->stream);
    // Each decoder checks the rest of its signature.
    if (first == 0xFF)
        oc_read_jpeg(reader);
    else if (first == 0x89)
        oc_read_png(reader);
    else if (first == 0x93)
        oc_read_npy(reader);
    else if (first == 'B')
        oc_read_bmp(reader);
    else if (first == 'P')
        oc_read_pnm(reader);
    else
        oc_refuse_format(reader);
}

static oc_file *load(load_request request, oc_error *error) {
    loaded_file *loaded = calloc(1, sizeof *loaded);
    if (!loaded) {
        oc_fail(error, OC_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    oc_scope scope = {0};
    request.reader = &loaded->reader;
    loaded->reader.scope = &scope;
    loaded->reader.keeps_all = request.keeps_all;
    oc_status status = oc_try(&scope, decode, &request, error);
    oc_scope_release(&scope);
    loaded->reader.scope = NULL;
    if (status != OC_OK) {
        oc_file_destroy(&loaded->file);
        return NULL;
    }
    if (loaded->reader.photo.data)
        loaded->file.photo = &loaded->reader.photo;
    else
        loaded->file.tensor = &loaded->reader.tensor;
    return &loaded->file;
}

oc_file *oc_file_load(const char *path, oc_error *error) {
    return load((load_request){.path = path}, error);
}

oc_file *oc_file_load_unchanged(const char *path, oc_error *error) {
    return load((load_request){.path = path, .keeps_all = true}, error);
}

oc_file *oc_file_load_memory(const void *data, size_t bytes, oc_error *error) {
    return load((load_request){.data = data, .bytes = bytes}, error);
}

void oc_file_destroy(oc_file *file) {
    loaded_file *loaded = (loaded_file *)file;
    if (loaded)
        free(loaded->reader.memory);
    free(loaded);
}
