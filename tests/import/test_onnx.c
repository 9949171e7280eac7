// Models are written here field by field, so as to hold what ONNX's own writers never produce.
#include "base/numbers.h"
#include "import/onnx/reader.h"
#include "support/graphs.h"

#include <pb_encode.h>
#include <stdlib.h>
#include <string.h>

enum {
    FLOAT = 1, // of tensors and attributes alike
    TENSOR_OF_INT8 = 3,
    TENSOR_OF_INT64 = 7,
    HOLDS_INT = 2,
    HOLDS_STRING = 3,
    HOLDS_GRAPH = 5,
    HOLDS_INTS = 7,
};

static oc_scope scratch; // owns the messages

// ---- Writing

static oc_bytes join(const oc_bytes *parts, int count) {
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].size;
    uint8_t *data = oc_allocate(&scratch, size, 1);
    size = 0;
    for (int i = 0; i < count; size += parts[i++].size)
        memcpy(data + size, parts[i].data, parts[i].size);
    return (oc_bytes){data, size};
}
#define JOIN(...) join((oc_bytes[]){__VA_ARGS__}, OC_COUNT(((oc_bytes[]){__VA_ARGS__})))

static oc_bytes varint(uint64_t value) {
    uint8_t *data = oc_allocate(&scratch, 10, 1);
    pb_ostream_t stream = pb_ostream_from_buffer(data, 10);
    assert_true(pb_encode_varint(&stream, value));
    return (oc_bytes){data, stream.bytes_written};
}

static oc_bytes integer(int field, int64_t value) {
    return JOIN(varint(field << 3 | PB_WT_VARINT), varint(value));
}

static oc_bytes real(int field, float value) {
    return JOIN(varint(field << 3 | PB_WT_32BIT), {(const uint8_t *)&value, sizeof value});
}

static oc_bytes header(int field, size_t size) {
    return JOIN(varint(field << 3 | PB_WT_STRING), varint(size));
}

static oc_bytes blob(int field, oc_bytes content) {
    return JOIN(header(field, content.size), content);
}
#define MESSAGE(field, ...) blob(field, JOIN(__VA_ARGS__))

static oc_bytes text(int field, const char *content) {
    return blob(field, (oc_bytes){(const uint8_t *)content, strlen(content)});
}

static oc_bytes unary(const char *operator_name, const char *input, const char *output) {
    return MESSAGE(GRAPH_NODE, text(NODE_INPUT, input), text(NODE_OUTPUT, output),
                   text(NODE_OP_TYPE, operator_name));
}

static oc_bytes weight(const char *name, int type, int64_t count, oc_bytes data) {
    return MESSAGE(GRAPH_INITIALIZER, integer(TENSOR_DIMS, count), integer(TENSOR_DATA_TYPE, type),
                   text(TENSOR_NAME, name), data);
}

// A model from `x`, floats of shape (open, 3), to `y`.
static oc_bytes model_of(oc_bytes contents) {
    oc_bytes shape = MESSAGE(TENSOR_TYPE_SHAPE, MESSAGE(SHAPE_DIM, integer(DIM_VALUE, -7)),
                             MESSAGE(SHAPE_DIM, integer(DIM_VALUE, 3)));
    oc_bytes type =
        MESSAGE(VALUE_INFO_TYPE, MESSAGE(TYPE_TENSOR, integer(TENSOR_TYPE_ELEMENT, FLOAT), shape));
    return JOIN(
        MESSAGE(MODEL_METADATA_PROPS, text(ENTRY_KEY, "labels"), text(ENTRY_VALUE, "a\nb")),
        MESSAGE(MODEL_GRAPH, contents, MESSAGE(GRAPH_INPUT, text(VALUE_INFO_NAME, "x"), type),
                MESSAGE(GRAPH_OUTPUT, text(VALUE_INFO_NAME, "y"), type)),
        MESSAGE(MODEL_OPSET_IMPORT, text(OPSET_DOMAIN, "ai.onnx"), integer(OPSET_VERSION, 13)));
}

static const float floats[] = {1.5f, -2.0f, 3.25f};
static const oc_bytes float_bytes = {(const uint8_t *)floats, sizeof floats};

static oc_bytes attribute(const char *name, int holds, oc_bytes value) {
    return MESSAGE(NODE_ATTRIBUTE, text(ATTRIBUTE_NAME, name), integer(ATTRIBUTE_TYPE, holds),
                   value);
}

// One node, which reads every form of constant and has every form of list.
static oc_bytes varied_model(void) {
    oc_bytes last_two = {float_bytes.data + sizeof(float), 2 * sizeof(float)};
    oc_bytes nothing = {float_bytes.data, 0};
    return model_of(JOIN(
        MESSAGE(GRAPH_NODE, text(NODE_INPUT, "raw"), text(NODE_INPUT, "mixed"),
                text(NODE_INPUT, "small"), text(NODE_INPUT, "scalar"), text(NODE_INPUT, ""),
                text(NODE_OUTPUT, ""), text(NODE_OUTPUT, "y"), text(NODE_OP_TYPE, "Thing"),
                attribute("ints", HOLDS_INTS,
                          JOIN(integer(ATTRIBUTE_INTS, -1), MESSAGE(ATTRIBUTE_INTS, varint(300)))),
                attribute("zero", HOLDS_INT, nothing),
                attribute("mode", HOLDS_STRING, text(ATTRIBUTE_STRING, "edge"))),
        MESSAGE(GRAPH_NODE, text(NODE_OUTPUT, "scalar"), text(NODE_OP_TYPE, "Constant"),
                attribute("value_float", FLOAT, real(ATTRIBUTE_FLOAT, floats[0]))),
        weight("raw", FLOAT, 3, blob(TENSOR_RAW_DATA, float_bytes)),
        weight("mixed", FLOAT, 3,
               JOIN(real(TENSOR_FLOAT_DATA, floats[0]), blob(TENSOR_FLOAT_DATA, last_two))),
        weight("small", TENSOR_OF_INT8, 2, MESSAGE(TENSOR_INT32_DATA, varint(-128), varint(127)))));
}

// ---- Reading

static void destroy_graph(void *graph) {
    oc_graph_destroy(graph);
}

static const oc_graph *load(oc_bytes model) {
    oc_error error = {0};
    oc_graph *graph = oc_graph_load_memory(model.data, model.size, &error);
    assert_ok(error.status, error);
    oc_defer(&scratch, destroy_graph, graph);
    return graph;
}

static void assert_invalid(oc_bytes contents, const char *message) {
    oc_bytes model = model_of(contents);
    oc_error error = {0};
    assert_null(oc_graph_load_memory(model.data, model.size, &error));
    assert_int_equal(error.status, OC_INVALID);
    assert_string_equal(error.message, message);
}

// ---- Tests

static void every_form_of_field_is_read(void **state) {
    (void)state;
    oc_bytes model = varied_model();
    const oc_graph *graph = load(model);
    assert_string_equal(oc_graph_metadata(graph, "labels"), "a\nb");
    assert_int_equal(oc_graph_input(graph, 0)->rank, 2);
    assert_memory_equal(oc_graph_input(graph, 0)->shape, ((int64_t[]){-1, 3}), 16);
    assert_int_equal(graph->nodes.count, 1);

    const oc_node *node = graph->nodes.items;
    assert_string_equal(node->name, "y");
    assert_string_equal(node->operator_name, "Thing");
    assert_int_equal(node->version, 13);
    assert_null(node->outputs.items[0]);

    const oc_value **inputs = node->inputs.items;
    assert_ptr_equal(inputs[0]->tensor.data, memmem(model.data, model.size, floats, sizeof floats));
    assert_memory_equal(inputs[1]->tensor.data, floats, sizeof floats);
    assert_memory_equal(inputs[2]->tensor.data, ((int8_t[]){-128, 127}), 2);
    assert_int_equal(inputs[3]->tensor.rank, 0);
    assert_memory_equal(inputs[3]->tensor.data, floats, sizeof *floats);
    assert_null(inputs[4]);

    const oc_attribute *attributes = node->attributes.items;
    assert_int_equal(attributes[0].count, 2);
    assert_memory_equal(attributes[0].ints, ((int64_t[]){-1, 300}), 16);
    assert_int_equal(attributes[1].count, 1);
    assert_int_equal(attributes[1].ints[0], 0);
    assert_string_equal(attributes[2].texts[0], "edge");
}

static void a_long_chain_written_backwards_is_sorted(void **state) {
    (void)state;
    const int length = 100000;
    oc_bytes *nodes = OC_NEW(&scratch, oc_bytes, length);
    const char *output = "y";
    for (int i = 0; i < length; i++) {
        const char *input = i == length - 1 ? "x" : oc_format(&scratch, "%d", i);
        nodes[i] = unary("Relu", input, output);
        output = input;
    }
    const oc_graph *graph = load(model_of(join(nodes, length)));
    assert_int_equal(graph->nodes.count, length);
    assert_sound(graph);
}

static void deeply_nested_graphs_are_refused(void **state) {
    (void)state;
    oc_bytes node = unary("Relu", "x", "y");
    for (int depth = 1; depth <= 33; depth++) {
        node = MESSAGE(GRAPH_NODE, text(NODE_OUTPUT, "y"), text(NODE_OP_TYPE, "If"),
                       attribute("then_branch", HOLDS_GRAPH, blob(ATTRIBUTE_GRAPH, node)));
        oc_bytes model = model_of(node);
        oc_error error = {0};
        oc_graph *graph = oc_graph_load_memory(model.data, model.size, &error);
        assert_int_equal(error.status, depth <= 32 ? OC_OK : OC_UNSUPPORTED);
        if (graph)
            assert_int_equal(oc_graph_operator(graph, 0)->count, depth);
        oc_graph_destroy(graph);
    }
}

static void broken_graphs_are_explained(void **state) {
    (void)state;
    assert_invalid(unary("Relu", "y", "y"), "node 'y' is part of a cycle");
    assert_invalid(JOIN(unary("Relu", "y", "a"), unary("Relu", "a", "y")),
                   "node 'a' is part of a cycle");
    assert_invalid(unary("Relu", "a", "y"), "node 'y': 'a' is not defined");
    assert_invalid(unary("Relu", "x", "a"), "output 'y': 'y' is not defined");
    assert_invalid(unary("Relu", "x", "x"), "node 'x': 'x' is defined twice");
}

static void sizes_must_match_the_bytes(void **state) {
    (void)state;
    oc_bytes raw = blob(TENSOR_RAW_DATA, float_bytes);
    assert_invalid(weight("w", FLOAT, 4, raw),
                   "tensor 'w': its shape needs 16 bytes, but it has 12");
    assert_invalid(weight("w", TENSOR_OF_INT64, 2, integer(TENSOR_INT64_DATA, 1)),
                   "tensor 'w': its shape needs 16 bytes, but it has 8");
    // The second would wrap around to exactly 12 bytes.
    const int64_t counts[] = {-3, (INT64_C(1) << 62) + 3};
    for (int i = 0; i < OC_COUNT(counts); i++)
        assert_invalid(weight("w", FLOAT, counts[i], raw),
                       "tensor 'w': its sizes are negative or too large");
}

static void every_cut_is_refused(void **state) {
    (void)state;
    oc_bytes model = varied_model();
    for (size_t size = 0; size < model.size; size++) {
        oc_error error = {0};
        assert_null(oc_graph_load_memory(oc_copy(&scratch, model.data, size), size, &error));
        assert_int_equal(error.status, OC_INVALID);
        assert_non_null(strstr(error.message, size ? "cut short" : "empty"));
    }
}

static void damage_gives_an_error_or_a_sound_graph(void **state) {
    (void)state;
    oc_bytes model = varied_model();
    uint8_t *damaged = malloc(model.size);
    oc_defer(&scratch, free, damaged);
    unsigned seed = 1;
    int loaded = 0;
    for (int round = 0; round < 20000; round++) {
        memcpy(damaged, model.data, model.size);
        for (int i = 0; i <= round % 3; i++) {
            uint8_t *byte = &damaged[rand_r(&seed) % model.size];
            *byte ^= round % 2 ? rand_r(&seed) : 1 << rand_r(&seed) % 8;
        }
        oc_error error = {0};
        oc_graph *graph = oc_graph_load_memory(damaged, model.size, &error);
        if (graph) {
            assert_sound(graph);
            loaded++;
        } else {
            assert_true(error.status == OC_INVALID || error.status == OC_UNSUPPORTED);
            assert_true(*error.message);
        }
        oc_graph_destroy(graph);
    }
    assert_in_range(loaded, 1000, 19000);
}

static void null_arguments_are_refused(void **state) {
    (void)state;
    assert_null(oc_graph_load(NULL, NULL));
    assert_null(oc_graph_load("", NULL));
    assert_null(oc_graph_load_memory(NULL, 5, NULL));
}

static void run_group(void *failures) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_field_is_read),
        cmocka_unit_test(a_long_chain_written_backwards_is_sorted),
        cmocka_unit_test(deeply_nested_graphs_are_refused),
        cmocka_unit_test(broken_graphs_are_explained),
        cmocka_unit_test(sizes_must_match_the_bytes),
        cmocka_unit_test(every_cut_is_refused),
        cmocka_unit_test(damage_gives_an_error_or_a_sound_graph),
        cmocka_unit_test(null_arguments_are_refused),
    };
    *(int *)failures = cmocka_run_group_tests(tests, NULL, NULL);
}

int main(void) {
    int failures = 1;
    oc_try(&scratch, run_group, &failures, NULL);
    oc_scope_release(&scratch);
    return failures;
}
