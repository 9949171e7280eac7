// TFLITE_METADATA is a FlatBuffer of its own (metadata_schema.fbs). The files that it names are in
// a zip archive at the end of the model.
#include "base/numbers.h"
#include "import/tflite/reader.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>

enum {
    MODEL_SUBGRAPHS = 3,
    SUBGRAPH_INPUTS = 2,
    SUBGRAPH_OUTPUTS = 3,
    TENSOR_PROCESSES = 4,
    TENSOR_FILES = 6,
    PROCESS_TYPE = 0,
    PROCESS_OPTIONS = 1,
    NORMALISATION_MEAN = 0,
    NORMALISATION_STD = 1,
    FILE_NAME = 0,
    FILE_TYPE = 2,
};
enum {
    IS_NORMALISATION = 1,
    IS_AXIS_LABELS = 2,
    IS_VALUE_LABELS = 3,
};

// Byte positions in a zip archive's records.
enum {
    END_DIRECTORY_SIZE = 12,
    END_DIRECTORY_OFFSET = 16,
    END_BYTES = 22,
    ENTRY_METHOD = 10,
    ENTRY_SIZE = 20,
    ENTRY_NAME_LENGTH = 28, // the lengths of the extra field and the comment follow
    ENTRY_HEADER_OFFSET = 42,
    ENTRY_BYTES = 46,
    HEADER_NAME_LENGTH = 26, // the length of the extra field follows
    HEADER_BYTES = 30,
};

// With a decimal point, whatever the program's locale.
static void add_numbers(oc_graph *graph, const char *key, oc_flat_list list) {
    float values[3] = {0};
    if (list.count != 1 && list.count != 3)
        return;
    for (int i = 0; i < list.count; i++)
        values[i] = oc_flat_float_at(list, i);
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        oc_throw(&graph->scope, OC_OUT_OF_MEMORY, "out of memory");
    char text[64];
    locale_t own = uselocale(plain);
    snprintf(text, sizeof text, list.count == 1 ? "%.9g" : "%.9g,%.9g,%.9g", values[0], values[1],
             values[2]);
    uselocale(own);
    freelocale(plain);
    OC_PUSH(&graph->scope, graph->metadata,
            (oc_metadata){key, oc_format(&graph->scope, "%s", text)});
}

static void read_normalisation(oc_graph *graph, oc_flat_list inputs) {
    for (int i = 0; i < inputs.count; i++) {
        oc_flat_list processes = oc_flat_items(oc_flat_table_at(inputs, i), TENSOR_PROCESSES, 4);
        for (int j = 0; j < processes.count; j++) {
            oc_flat_table process = oc_flat_table_at(processes, j);
            if (oc_flat_int(process, PROCESS_TYPE, 1, 0) != IS_NORMALISATION)
                continue;
            oc_flat_table options = oc_flat_child(process, PROCESS_OPTIONS);
            add_numbers(graph, "mean", oc_flat_items(options, NORMALISATION_MEAN, 4));
            add_numbers(graph, "std", oc_flat_items(options, NORMALISATION_STD, 4));
            return;
        }
    }
}

// Further files of labels are translations of the first.
static const char *name_of_labels(oc_flat_list outputs) {
    for (int i = 0; i < outputs.count; i++) {
        oc_flat_list files = oc_flat_items(oc_flat_table_at(outputs, i), TENSOR_FILES, 4);
        for (int j = 0; j < files.count; j++) {
            oc_flat_table file = oc_flat_table_at(files, j);
            int64_t type = oc_flat_int(file, FILE_TYPE, 1, 0);
            if (type == IS_AXIS_LABELS || type == IS_VALUE_LABELS)
                return oc_flat_text(file, FILE_NAME);
        }
    }
    return NULL;
}

// 0 if there is no archive. A comment of up to 65,535 bytes may follow its last record.
static uint64_t find_archive_end(const oc_flat_file *file) {
    int64_t last = (int64_t)file->bytes.size - END_BYTES;
    for (int64_t end = last; end > oc_max(last - 65536, 0); end--)
        if (!memcmp(file->bytes.data + end, "PK\5\6", 4) &&
            (int64_t)oc_flat_unsigned(file, end + END_BYTES - 2, 2) == last - end)
            return end;
    return 0;
}

// Empty unless it is there uncompressed, which is how TFLite's metadata writer stores it.
static oc_bytes find_archived(const oc_flat_file *file, const char *name) {
    uint64_t end = find_archive_end(file);
    uint64_t entry = end - oc_flat_unsigned(file, end + END_DIRECTORY_SIZE, 4);
    // Offsets count from the start of either the model or the archive.
    uint64_t origin = entry - oc_flat_unsigned(file, end + END_DIRECTORY_OFFSET, 4);
    size_t wanted = strlen(name);
    while (entry < end && !memcmp(file->bytes.data + entry, "PK\1\2", 4)) {
        uint64_t length = oc_flat_unsigned(file, entry + ENTRY_NAME_LENGTH, 2);
        const uint8_t *own = oc_flat_range(file, entry + ENTRY_BYTES, length).data;
        if (length == wanted && !memcmp(own, name, length) &&
            oc_flat_unsigned(file, entry + ENTRY_METHOD, 2) == 0) {
            uint64_t header = origin + oc_flat_unsigned(file, entry + ENTRY_HEADER_OFFSET, 4);
            uint64_t start = header + HEADER_BYTES +
                             oc_flat_unsigned(file, header + HEADER_NAME_LENGTH, 2) +
                             oc_flat_unsigned(file, header + HEADER_NAME_LENGTH + 2, 2);
            return oc_flat_range(file, start, oc_flat_unsigned(file, entry + ENTRY_SIZE, 4));
        }
        entry += ENTRY_BYTES + length + oc_flat_unsigned(file, entry + ENTRY_NAME_LENGTH + 2, 2) +
                 oc_flat_unsigned(file, entry + ENTRY_NAME_LENGTH + 4, 2);
    }
    return (oc_bytes){0};
}

void oc_tflite_read_metadata(oc_graph *graph, oc_bytes metadata, oc_bytes file) {
    oc_scope *scope = &graph->scope;
    if (metadata.size < 8 || memcmp(metadata.data + 4, "M001", 4) != 0)
        return;
    oc_flat_list subgraphs =
        oc_flat_items(oc_flat_root(oc_flat_open(scope, metadata)), MODEL_SUBGRAPHS, 4);
    if (subgraphs.count == 0)
        return;
    oc_flat_table subgraph = oc_flat_table_at(subgraphs, 0);
    read_normalisation(graph, oc_flat_items(subgraph, SUBGRAPH_INPUTS, 4));
    const char *name = name_of_labels(oc_flat_items(subgraph, SUBGRAPH_OUTPUTS, 4));
    oc_bytes labels = name ? find_archived(oc_flat_open(scope, file), name) : (oc_bytes){0};
    if (labels.size)
        OC_PUSH(scope, graph->metadata,
                (oc_metadata){"labels", oc_copy(scope, labels.data, labels.size)});
    else if (name)
        OC_PUSH(scope, graph->metadata, (oc_metadata){"unread_labels", name});
}
