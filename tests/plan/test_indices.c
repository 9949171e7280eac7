// No index makes a kernel leave its tensor. The sanitizers' build sees a stray access; any build
// sees the reference and cpu devices disagree about one.
#include "base/numbers.h"
#include "support/extremes.h"
#include "support/graphs.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_OPERANDS = 7,
    MOST_ELEMENTS = 512,
    PLANS = 12,
    RUNS_A_PLAN = 5
};

typedef struct operand {
    enum {
        END,
        ABSENT,
        DATA,
        INDEX
    } role;
    oc_type type;
    int64_t shape[4]; // up to the first zero
    int tame;         // a value that is in range
} operand;

typedef struct indexing {
    const char *operator_name;
    operand operands[MOST_OPERANDS];
    struct {
        const char *name;
        int64_t number;
        const char *text;
        int repeats; // for a list
    } attributes[2];
    int more_outputs;
} indexing;

// clang-format off
#define FLOATS(...) {DATA, OC_FLOAT32, {__VA_ARGS__}, 0}
#define BYTES(...) {DATA, OC_UINT8, {__VA_ARGS__}, 0}
#define INDICES(type, ...) {INDEX, OC_##type, {__VA_ARGS__}, 1}
#define ZEROS(...) {INDEX, OC_INT64, {__VA_ARGS__}, 0}
#define NONE {.role = ABSENT}
#define NUMBER(key, value) {.name = (key), .number = (value)}
#define TEXT(key, value) {.name = (key), .text = (value)}
#define PAIR(key, value) {.name = (key), .number = (value), .repeats = 1}
#define CASE(name, ...) .operator_name = name, .operands = {__VA_ARGS__}

// TFLite's operators are translated to these.
static const indexing cases[] = {
    {CASE("Gather", FLOATS(5, 8), INDICES(INT64, 2, 3))},
    {CASE("Gather", FLOATS(5, 8), INDICES(INT64, 0))},
    {CASE("Gather", FLOATS(2, 5, 19), INDICES(INT32, 7)), {NUMBER("axis", 1)}},
    {CASE("Gather", BYTES(3, 7), INDICES(INT32, 21)), {NUMBER("axis", 1)}},
    {CASE("Gather", FLOATS(9), INDICES(INT8, 21))},
    {CASE("GatherElements", FLOATS(3, 5), INDICES(INT64, 2, 5))},
    {CASE("GatherND", FLOATS(3, 4, 8), INDICES(INT64, 5, 2))},
    {CASE("GatherND", FLOATS(2, 4, 3), INDICES(INT64, 2, 3, 2)), {NUMBER("batch_dims", 1)}},
    {CASE("ScatterElements", FLOATS(3, 5), INDICES(INT64, 2, 5), FLOATS(2, 5))},
    {CASE("ScatterElements", FLOATS(7), INDICES(INT32, 9), FLOATS(9)), {TEXT("reduction", "add")}},
    {CASE("ScatterND", FLOATS(3, 4, 2), INDICES(INT64, 5, 2), FLOATS(5, 2))},
    {CASE("TensorScatter", FLOATS(2, 5, 4), FLOATS(2, 2, 4), INDICES(INT64, 2))},
    {CASE("TensorScatter", FLOATS(2, 5, 4), FLOATS(2, 2, 4), INDICES(INT64, 2)),
     {TEXT("mode", "circular")}},
    {CASE("MaxUnpool", FLOATS(1, 2, 2, 2), INDICES(INT64, 1, 2, 2, 2)), {PAIR("kernel_shape", 2)}},
    {CASE("OneHot", INDICES(INT64, 7), {DATA, OC_INT64, {0}, 5}, FLOATS(2))},
    {CASE("OneHot", INDICES(FLOAT32, 7), {DATA, OC_INT64, {0}, 5}, FLOATS(2))},
    {CASE("ReverseSequence", FLOATS(4, 3, 2), INDICES(INT64, 3))},
    {CASE("Compress", FLOATS(9, 2), INDICES(BOOL, 9)), {NUMBER("axis", 0)}},
    {CASE("NonZero", INDICES(BOOL, 3, 5))},
    {CASE("Slice", FLOATS(5, 6), ZEROS(2), INDICES(INT64, 2), NONE, INDICES(INT64, 2))},
    {CASE("TopK", FLOATS(2, 7), INDICES(INT64, 1)), .more_outputs = 1},
    {CASE("Trilu", FLOATS(3, 5), INDICES(INT64, 0))},
    {CASE("CumSum", FLOATS(3, 5), INDICES(INT32, 0))},
    {CASE("RotaryEmbedding", FLOATS(1, 2, 3, 4), FLOATS(5, 2), FLOATS(5, 2), INDICES(INT64, 1, 3))},
    {CASE("Attention", FLOATS(2, 1, 2, 4), FLOATS(2, 1, 3, 4), FLOATS(2, 1, 3, 4), NONE, NONE, NONE,
          INDICES(INT64, 2))},
    {CASE("RNN", FLOATS(2, 3, 2), FLOATS(1, 2, 2), FLOATS(1, 2, 2), NONE, INDICES(INT32, 3)),
     {NUMBER("hidden_size", 2), TEXT("direction", "reverse")}},
    {CASE("NonMaxSuppression", INDICES(FLOAT32, 1, 5, 4), INDICES(FLOAT32, 1, 2, 5),
          INDICES(INT64, 1))},
    {CASE("RoiAlign", FLOATS(2, 3, 4, 5), INDICES(FLOAT32, 3, 4), INDICES(INT64, 3))},
    {CASE("MaxRoiPool", FLOATS(2, 3, 4, 5), INDICES(FLOAT32, 3, 5)), {PAIR("pooled_shape", 2)}},
    {CASE("GridSample", FLOATS(1, 3, 4, 5), INDICES(FLOAT32, 1, 2, 3, 2))},
    {CASE("GridSample", FLOATS(1, 3, 4, 5), INDICES(FLOAT32, 1, 2, 3, 2)),
     {TEXT("mode", "cubic"), TEXT("padding_mode", "reflection")}},
    {CASE("GridSample", FLOATS(1, 3, 1, 5), INDICES(FLOAT32, 1, 2, 3, 2)),
     {TEXT("mode", "nearest"), TEXT("padding_mode", "border")}},
    {CASE("DeformConv", FLOATS(1, 2, 3, 3), FLOATS(2, 2, 2, 2), INDICES(FLOAT32, 1, 8, 2, 2))},
    {CASE("Resize", FLOATS(3, 4), INDICES(FLOAT32, 4), NONE, {DATA, OC_INT64, {2}, 5}),
     {TEXT("mode", "linear"), TEXT("coordinate_transformation_mode", "tf_crop_and_resize")}},
};
// clang-format on

typedef struct attempt {
    const indexing *chosen;
    bool has_constant_indices;
    oc_tensor tensors[MOST_OPERANDS];
    int64_t values[MOST_OPERANDS][MOST_ELEMENTS];
    oc_input_params inputs[MOST_OPERANDS];
    int input_count;
} attempt;

// One index in `rarity` is awkward, or none for 0.
static void fill(attempt *job, size_t rarity) {
    for (int i = 0; i < MOST_OPERANDS; i++) {
        const operand *given = &job->chosen->operands[i];
        oc_tensor *made = &job->tensors[i];
        *made = (oc_tensor){.name = "x", .type = given->type, .data = job->values[i]};
        for (; made->rank < 4 && given->shape[made->rank]; made->rank++)
            made->shape[made->rank] = given->shape[made->rank];
        size_t size = oc_type_size(made->type);
        made->bytes = oc_tensor_count(made) * size;
        // The cpu device reads inputs where they lie.
        fence(job->values[i], made->bytes, sizeof job->values[i]);
        for (size_t at = 0; at < made->bytes; at += size) {
            char *element = (char *)job->values[i] + at;
            int64_t whole = given->role == DATA && !given->tame ? (int64_t)choose(9) : given->tame;
            memcpy(element, made->type == OC_FLOAT32 ? (void *)&(float){(float)whole} : &whole,
                   size);
            if (given->role != INDEX || !rarity || choose(rarity))
                continue;
            make_awkward(made->type, element);
            // Most would otherwise be refused for not fitting 32 bits.
            if (made->type == OC_INT64 && choose(8 * made->bytes / size))
                job->values[i][at / size] = (int32_t)job->values[i][at / size];
        }
    }
}

static void compose(oc_graph *graph, void *context) {
    attempt *job = context;
    const oc_value *values[MOST_OPERANDS] = {0};
    int count = 0;
    job->input_count = 0;
    for (; count < MOST_OPERANDS && job->chosen->operands[count].role != END; count++) {
        const operand *given = &job->chosen->operands[count];
        if (given->role == ABSENT)
            continue;
        bool is_constant = given->role == INDEX ? job->has_constant_indices : given->tame != 0;
        values[count] =
            (is_constant ? oc_compose_constant : oc_compose_input)(graph, job->tensors[count]);
        if (is_constant)
            continue;
        job->inputs[job->input_count].tensor = job->tensors[count];
        job->inputs[job->input_count++].tensor.name = NULL;
    }
    oc_compose_output(graph, oc_compose_node(graph, job->chosen->operator_name, values, count));
    for (int i = 0; i < job->chosen->more_outputs; i++)
        oc_compose_output(graph, oc_compose_next_output(graph));
    for (int i = 0; i < 2 && job->chosen->attributes[i].name; i++) {
        const char *name = job->chosen->attributes[i].name;
        int64_t number = job->chosen->attributes[i].number;
        if (job->chosen->attributes[i].text)
            oc_compose_text(graph, name, job->chosen->attributes[i].text);
        else
            oc_compose_ints(graph, name, (int64_t[]){number, number},
                            1 + job->chosen->attributes[i].repeats);
    }
}

static oc_status run(oc_plan *plan, const attempt *job, oc_error *error) {
    if (!plan)
        return error->status;
    for (int i = 0; i < job->input_count; i++) {
        const oc_tensor *input = &job->inputs[i].tensor;
        assert_ok(oc_plan_bind_input(plan, i, input->data, input->bytes, error), *error);
    }
    return oc_plan_run(plan, error);
}

static void try_plan(oc_device *const devices[2], attempt *job, bool is_tame) {
    fill(job, is_tame ? 0 : 1 + choose(8));
    oc_graph *graph = compose_graph(compose, job);
    oc_plan_params params = {.inputs = job->inputs, .input_count = job->input_count};
    oc_plan *plans[2];
    oc_error errors[2];
    for (int i = 0; i < 2; i++)
        plans[i] = oc_plan_create(devices[i], graph, &params, &errors[i]);
    for (int round = 0; round < RUNS_A_PLAN; round++) {
        oc_status status = run(plans[0], job, &errors[0]);
        assert_int_equal(run(plans[1], job, &errors[1]), status);
        if (is_tame && round == 0)
            assert_ok(status, errors[0]);
        if (status != OC_OK && status != OC_INVALID && status != OC_UNSUPPORTED)
            fail_msg("%s: %s", job->chosen->operator_name, errors[0].message);
        if (status == OC_OK &&
            oc_tensor_error(oc_plan_output(plans[1], 0), oc_plan_output(plans[0], 0)) > 1e-4)
            fail_msg("%s differs between the devices", job->chosen->operator_name);
        fill(job, 1 + choose(4));
    }
    for (int i = 0; i < 2; i++)
        oc_plan_destroy(plans[i]);
    oc_graph_destroy(graph);
}

static void extreme_indices_stay_inside(void **state) {
    (void)state;
    static attempt job;
    oc_backend backends[2];
    oc_device *devices[] = {open_fenced("reference", backends), open_fenced("cpu", backends + 1)};
    int plans = getenv("OCELLUS_TEST_ALL") ? 50 * PLANS : PLANS;
    seed_choices(1);
    for (int i = 0; i < OC_COUNT(cases); i++) {
        for (int round = 0; round < plans; round++) {
            job.chosen = &cases[i];
            job.has_constant_indices = round % 2;
            try_plan(devices, &job, round < 2);
        }
    }
    for (int i = 0; i < 2; i++)
        oc_device_close(devices[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(extreme_indices_stay_inside)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
