// Seeded convolutions and pools, in variants drawn from all that fit, against the reference device.
// OCELLUS_TEST_ROUNDS multiplies the number of cases.
#include "support/driver_fixture.h"
#include "support/graphs.h"

#include <stdlib.h>
#include <string.h>

enum {
    CASES = 8,
    VARIANTS_A_CASE = 4,
    FIELDS = sizeof(kernel_variant) / sizeof(int),
    SLICES = 4, // the field whose large values rarely fit
    LARGEST = 512
};

static void add_window(oc_graph *graph, const int size[2]) {
    OC_INTS(graph, "kernel_shape", size[0], size[1]);
    OC_INTS(graph, "strides", random_int(1, 2), random_int(1, 3));
    OC_INTS(graph, "dilations", random_int(1, 2), 1);
    OC_INTS(graph, "pads", random_int(0, size[0] - 1), random_int(0, size[1] - 1),
            random_int(0, size[0] - 1), random_int(0, size[1] - 1));
}

static void fill_case(oc_graph *graph, void *context) {
    static const int channels[CASES][3] = {{1, 131, 19}, {1, 3, 33}, {3, 5, 6}, {2, 24, 16},
                                           {13, 1, 1},   {5, 1, 3},  {1, 7, 0}, {1, 10, 0}};
    int kind = *(int *)context % CASES;
    int64_t sets = channels[kind][0];
    int64_t inputs = channels[kind][1];
    int64_t outputs = sets * channels[kind][2];
    int size[2] = {random_int(2, 4), random_int(1, 5)};
    const oc_value *x =
        FLOAT_INPUT(graph, random_int(1, 3), sets * inputs, random_int(9, 17), random_int(7, 19));
    if (outputs == 0) {
        x = OC_NODE(graph, kind % 2 ? "MaxPool" : "AveragePool", x);
        OC_INTS(graph, "ceil_mode", random_int(0, 1));
    } else {
        const oc_value *weights = RANDOM_CONSTANT(graph, outputs, inputs, size[0], size[1]);
        x = OC_NODE(graph, "Conv", x, weights, RANDOM_CONSTANT(graph, outputs));
        OC_INTS(graph, "group", sets);
    }
    add_window(graph, size);
    oc_compose_output(graph, OC_NODE(graph, "LeakyRelu", x));
}

// How often each field of a variant has had each value.
typedef struct coverage {
    int uses[FIELDS][LARGEST + 1];
} coverage;

// Draws a variant, favouring fields that have not been tried.
static int choose_untried(void *context, const oc_step *step, const kernel_variant *variants,
                          int count) {
    coverage *tried = context;
    if (!strcmp(step->call.kernel->name, "remap"))
        return 0;
    int best = 0;
    double best_novelty = 0;
    int fields[FIELDS];
    for (int index = 0; index < count; index++) {
        memcpy(fields, &variants[index], sizeof fields);
        double novelty = drand48();
        for (int field = 0; field < FIELDS; field++)
            novelty += tried->uses[field][fields[field]] ? 0
                       : field == SLICES                 ? 1e3 * fields[field]
                                                         : 1;
        best = novelty > best_novelty ? index : best;
        best_novelty = novelty > best_novelty ? novelty : best_novelty;
    }
    memcpy(fields, &variants[best], sizeof fields);
    for (int field = 0; field < FIELDS; field++)
        tried->uses[field][fields[field]]++;
    return best;
}

static void compare_variants(oc_device *device, oc_device *reference, int number, coverage *tried) {
    seed_random(number);
    oc_graph *graph = compose_graph(fill_case, &number);
    oc_plan *expected = plan_graph(reference, graph, (plan_advice){0});
    run_poisoned(expected);
    for (int i = 0; i < VARIANTS_A_CASE; i++) {
        oc_plan *plan = plan_graph(device, graph, (plan_advice){choose_untried, tried, false});
        run_poisoned(plan);
        assert_same_outputs(plan, expected);
        oc_plan_destroy(plan);
    }
    oc_plan_destroy(expected);
    oc_graph_destroy(graph);
}

static void variants_agree_test(void **state) {
    const char *rounds = getenv("OCELLUS_TEST_ROUNDS");
    oc_device *device = open_test_device(*state);
    oc_device *reference = open_test_device("reference");
    coverage tried = {0};
    for (int number = 0; number < CASES * (rounds ? strtol(rounds, NULL, 10) : 1); number++)
        compare_variants(device, reference, number, &tried);
    for (int pixels = 1; pixels <= MAX_TILE_PIXELS; pixels *= 2)
        assert_true(tried.uses[0][pixels]);
    for (int groups = 1; groups <= MAX_TILE_GROUPS; groups *= 2)
        assert_true(tried.uses[1][groups]);
    for (int slices = 1; device->info.limits.shared_bytes && slices <= 32; slices *= 2)
        assert_true(tried.uses[SLICES][slices]);
    oc_device_close(reference);
    oc_device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {ON_DEVICE(variants_agree, "reference"),
                                       ON_DRIVERS(variants_agree)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
