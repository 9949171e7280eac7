// Walks a TFLite model's operators, which the file has in the order that they run in.
#include "import/tflite/tflite.h"

#include "base/numbers.h"
#include "import/tflite/translate.h"

#include <string.h>

enum {
    MODEL_VERSION,
    MODEL_CODES,
    MODEL_SUBGRAPHS,
    MODEL_BUFFERS = 4,
    MODEL_METADATA = 6,
};
enum {
    METADATA_NAME,
    METADATA_BUFFER,
};
enum {
    CODE_SHORT,
    CODE_CUSTOM,
    CODE_LONG = 3,
};
enum {
    SUBGRAPH_TENSORS,
    SUBGRAPH_INPUTS,
    SUBGRAPH_OUTPUTS,
    SUBGRAPH_OPERATORS,
};
enum {
    OPERATOR_CODE,
    OPERATOR_INPUTS,
    OPERATOR_OUTPUTS,
    OPERATOR_OPTIONS_TYPE,
    OPERATOR_OPTIONS,
    OPERATOR_CUSTOM_OPTIONS,
    OPERATOR_CUSTOM_OFFSET = 9,
    OPERATOR_CUSTOM_SIZE,
    OPERATOR_LATER_OPTIONS = 12,
};
enum {
    SCHEMA_VERSION = 3,
    CUSTOM = 32,
    COMPOSITE = 206,
    COMPOSITE_SUBGRAPH = 1,
    MAX_NESTING = 8,
};

typedef struct model_reader {
    oc_graph *graph;
    oc_flat_list subgraphs;
    oc_flat_list buffers;
    OC_LIST(const oc_tflite_row *) codes;
    OC_LIST(const char *) operator_names;
    int64_t tensor_count;
    // After either of these, operators are only listed: the model cannot be planned anyway.
    bool lacks_operators;
    const char *problem; // of the first tensor that cannot be used
} model_reader;

typedef struct subgraph {
    oc_flat_table table;
    oc_flat_list tables;
    oc_tflite_tensor **tensors; // each is read when it is first used
    int depth;
} subgraph;

typedef struct tensor_list {
    oc_tflite_tensor **items;
    int count;
} tensor_list;

static const oc_tflite_row *read_code(oc_scope *scope, oc_flat_table table) {
    int64_t code =
        oc_max(oc_flat_int(table, CODE_SHORT, 1, 0), oc_flat_int(table, CODE_LONG, 4, 0));
    const oc_tflite_row *row = oc_tflite_builtin(code);
    if (row && code != CUSTOM)
        return row;
    oc_tflite_row unknown = {
        .name = row ? oc_format(scope, "tflite.custom.%.200s", oc_flat_text(table, CODE_CUSTOM))
                    : oc_format(scope, "tflite.builtin_%lld", (long long)code),
        .translate = row ? oc_tflite_custom : NULL,
        .traits = OC_TFLITE_SCALES};
    row = oc_tflite_named(unknown.name);
    return row ? row : oc_copy(scope, &unknown, sizeof unknown);
}

static subgraph open_subgraph(model_reader *reader, int64_t index, int depth) {
    oc_scope *scope = &reader->graph->scope;
    subgraph opened = {.table = oc_flat_table_at(reader->subgraphs, index), .depth = depth};
    opened.tables = oc_flat_items(opened.table, SUBGRAPH_TENSORS, 4);
    reader->tensor_count += opened.tables.count;
    if (depth > MAX_NESTING || reader->tensor_count > OC_MAX_VALUES)
        oc_throw(scope, OC_UNSUPPORTED, "the limits are %d tensors, and composites %d deep",
                 OC_MAX_VALUES, MAX_NESTING);
    opened.tensors = OC_NEW(scope, oc_tflite_tensor *, opened.tables.count);
    return opened;
}

// `row` is set for an operator's inputs. Only those may be left out, or be variables.
static tensor_list read_tensors(model_reader *reader, const subgraph *within, oc_flat_table table,
                                int field, const oc_tflite_row *row) {
    oc_flat_list indices = oc_flat_items(table, field, 4);
    tensor_list list = {OC_NEW(&reader->graph->scope, oc_tflite_tensor *, indices.count),
                        indices.count};
    for (int i = 0; i < indices.count; i++) {
        int index = (int)oc_flat_int_at(indices, i);
        if (index == -1 && row)
            continue;
        oc_flat_table entry = oc_flat_table_at(within->tables, index);
        if (!within->tensors[index])
            within->tensors[index] =
                oc_tflite_read_tensor(reader->graph, entry, reader->buffers, index);
        oc_tflite_tensor *tensor = list.items[i] = within->tensors[index];
        if (row && oc_tflite_is_state(row, i) && tensor->is_variable && !tensor->is_claimed)
            tensor->is_claimed = true;
        else if (!reader->problem)
            reader->problem = tensor->problem;
    }
    return list;
}

static bool is_translating(const model_reader *reader) {
    return !reader->lacks_operators && !reader->problem;
}

static void read_operators(model_reader *reader, const subgraph *within);

static void pass_values(model_reader *reader, tensor_list from, tensor_list to) {
    for (int i = 0; is_translating(reader) && i < oc_max(from.count, to.count); i++) {
        if (from.count != to.count || to.items[i]->value)
            oc_throw(&reader->graph->scope, OC_INVALID, "a composite does not fit its subgraph");
        to.items[i]->value = oc_tflite_value(reader->graph, from.items[i]);
    }
}

// A composite names a subgraph that computes it from builtins.
static void read_composite(model_reader *reader, const subgraph *within, oc_flat_table table) {
    oc_flat_table options = oc_flat_child(table, OPERATOR_LATER_OPTIONS);
    subgraph body =
        open_subgraph(reader, oc_flat_int(options, COMPOSITE_SUBGRAPH, 4, 0), within->depth + 1);
    tensor_list given = read_tensors(reader, within, table, OPERATOR_INPUTS, NULL);
    pass_values(reader, given, read_tensors(reader, &body, body.table, SUBGRAPH_INPUTS, NULL));
    read_operators(reader, &body);
    tensor_list results = read_tensors(reader, &body, body.table, SUBGRAPH_OUTPUTS, NULL);
    pass_values(reader, results, read_tensors(reader, within, table, OPERATOR_OUTPUTS, NULL));
}

static void translate(oc_graph *graph, const oc_tflite_row *row, oc_flat_table table,
                      tensor_list inputs, tensor_list outputs) {
    oc_scope *scope = &graph->scope;
    if (outputs.count == 0)
        oc_throw(scope, OC_INVALID, "an operator %s has no output", row->name);
    const char *name = outputs.items[0]->tensor.name;
    scope->subject = oc_format(scope, "node \"%.200s\" (%s)", name, row->name);
    uint64_t offset = oc_flat_int(table, OPERATOR_CUSTOM_OFFSET, 8, 0);
    bool has_options = oc_flat_int(table, OPERATOR_OPTIONS_TYPE, 1, 0) == row->options_type;
    oc_translation op = {
        .graph = graph,
        .row = row,
        .options = has_options ? oc_flat_child(table, OPERATOR_OPTIONS)
                               : (oc_flat_table){.file = table.file},
        .custom_options = offset > 1 ? oc_flat_range(table.file, offset,
                                                     oc_flat_int(table, OPERATOR_CUSTOM_SIZE, 8, 0))
                                     : oc_flat_bytes(table, OPERATOR_CUSTOM_OPTIONS),
        .inputs = inputs.items,
        .input_count = inputs.count,
        .outputs = outputs.items,
        .output_count = outputs.count};
    oc_flat_spend(table.file, op.custom_options.size);
    int first = graph->nodes.count;
    oc_tflite_translate(&op);
    for (int i = first; i < graph->nodes.count; i++) {
        graph->nodes.items[i].name = name;
        graph->nodes.items[i].file_operator = row->name;
    }
    scope->subject = NULL;
}

// The node has no inputs, so no kernel can be defined for it, and the graph is never planned.
static void note_lacking(model_reader *reader, const oc_tflite_row *row) {
    oc_compose_node(reader->graph, row->name, NULL, 0);
    reader->lacks_operators = true;
}

static void read_operators(model_reader *reader, const subgraph *within) {
    oc_scope *scope = &reader->graph->scope;
    oc_flat_list operators = oc_flat_items(within->table, SUBGRAPH_OPERATORS, 4);
    for (int i = 0; i < operators.count; i++) {
        oc_flat_table table = oc_flat_table_at(operators, i);
        int64_t code = oc_flat_int(table, OPERATOR_CODE, 4, 0);
        if (code < 0 || code >= reader->codes.count)
            oc_throw(scope, OC_INVALID, "operator %d has a code that the file does not list", i);
        const oc_tflite_row *row = reader->codes.items[code];
        OC_PUSH(scope, reader->operator_names, row->name);
        if (!row->translate) {
            note_lacking(reader, row);
        } else if (row == oc_tflite_builtin(COMPOSITE)) {
            read_composite(reader, within, table);
        } else {
            tensor_list inputs = read_tensors(reader, within, table, OPERATOR_INPUTS, row);
            tensor_list outputs = read_tensors(reader, within, table, OPERATOR_OUTPUTS, NULL);
            bool is_custom = row->translate == oc_tflite_custom;
            if (is_translating(reader) && (!is_custom || (inputs.count && outputs.count)))
                translate(reader->graph, row, table, inputs, outputs);
            else if (is_custom)
                note_lacking(reader, row);
        }
    }
}

static void add_inputs(oc_graph *graph, tensor_list inputs) {
    for (int i = 0; i < inputs.count; i++) {
        oc_tflite_tensor *input = inputs.items[i];
        if (input->value)
            oc_throw(&graph->scope, OC_INVALID, "input \"%.200s\" is listed twice",
                     input->tensor.name);
        input->value = oc_graph_add_value(graph, oc_tflite_describe(input));
        OC_PUSH(&graph->scope, graph->inputs, input->value);
    }
}

static void add_output(model_reader *reader, oc_tflite_tensor *output) {
    oc_graph *graph = reader->graph;
    oc_tensor described = oc_tflite_describe(output);
    // Files state no shape for the outputs of custom operators, which looks like a scalar's.
    described.rank = described.rank ? described.rank : -1;
    const oc_value *value = oc_graph_add_value(graph, described);
    if (is_translating(reader)) {
        OC_NODE(graph, "Identity", oc_tflite_value(graph, output));
        graph->nodes.items[graph->nodes.count - 1].outputs.items[0] = value;
    }
    oc_compose_output(graph, value);
}

static void read_metadata(model_reader *reader, oc_flat_table model) {
    oc_flat_list entries = oc_flat_items(model, MODEL_METADATA, 4);
    for (int i = 0; i < entries.count; i++) {
        oc_flat_table entry = oc_flat_table_at(entries, i);
        if (strcmp(oc_flat_text(entry, METADATA_NAME), "TFLITE_METADATA") != 0)
            continue;
        reader->graph->scope.subject = "its metadata";
        oc_bytes metadata =
            oc_tflite_buffer(reader->buffers, oc_flat_int(entry, METADATA_BUFFER, 4, 0));
        oc_tflite_read_metadata(reader->graph, metadata, model.file->bytes);
        reader->graph->scope.subject = NULL;
        return;
    }
}

void oc_tflite_read(oc_graph *graph, oc_bytes file) {
    oc_scope *scope = &graph->scope;
    oc_flat_table model = oc_flat_root(oc_flat_open(scope, file));
    model_reader reader = {.graph = graph,
                           .subgraphs = oc_flat_items(model, MODEL_SUBGRAPHS, 4),
                           .buffers = oc_flat_items(model, MODEL_BUFFERS, 4)};
    if (reader.subgraphs.count == 0)
        oc_throw(scope, OC_INVALID, "the TFLite file holds no network");
    int64_t version = oc_flat_int(model, MODEL_VERSION, 4, 0);
    if (version != SCHEMA_VERSION)
        oc_throw(scope, OC_UNSUPPORTED, "the TFLite file has schema version %lld, not %d",
                 (long long)version, SCHEMA_VERSION);
    oc_flat_list codes = oc_flat_items(model, MODEL_CODES, 4);
    for (int i = 0; i < codes.count; i++)
        OC_PUSH(scope, reader.codes, read_code(scope, oc_flat_table_at(codes, i)));

    subgraph network = open_subgraph(&reader, 0, 0);
    tensor_list inputs = read_tensors(&reader, &network, network.table, SUBGRAPH_INPUTS, NULL);
    tensor_list outputs = read_tensors(&reader, &network, network.table, SUBGRAPH_OUTPUTS, NULL);
    const char *boundary_problem = reader.problem;
    add_inputs(graph, inputs);
    read_operators(&reader, &network);
    // Where operators are lacking, their list says more than one of their tensors would.
    if (boundary_problem || (reader.problem && !reader.lacks_operators))
        oc_throw(scope, OC_UNSUPPORTED, "%s", reader.problem);
    for (int i = 0; i < outputs.count; i++)
        add_output(&reader, outputs.items[i]);
    graph->file_operators =
        oc_count_operators(scope, reader.operator_names.items, reader.operator_names.count);
    read_metadata(&reader, model);
}
