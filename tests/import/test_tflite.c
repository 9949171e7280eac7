// Cuts and damages the TFLite models of the test data.
#include "base/numbers.h"
#include "import/file.h"
#include "support/graphs.h"

#include <stdlib.h>
#include <string.h>

// Between them they have every kind of options, metadata and an archive.
static const char *const models[] = {"mlperf_tiny_resnet8_cifar10_int8", "selfie_segmentation",
                                     "mobilenet_v1_0.25_128_uint8", "ssd_mobilenet_v1_coco_uint8"};

static oc_graph scratch;

static oc_bytes map_model(const char *name) {
    const char *folder = getenv("OCELLUS_TEST_DATA");
    return oc_map_file(&scratch, oc_format(&scratch.scope, "%s/models/%s.tflite", folder, name));
}

// In a block of its own, so that the sanitizers see a read past either end.
static uint8_t *exact_copy(oc_bytes file, size_t size) {
    uint8_t *copy = malloc(size ? size : 1);
    assert_non_null(copy);
    return memcpy(copy, file.data, size);
}

// Null, after a check of the error, if it is refused.
static oc_graph *load(const uint8_t *data, size_t size) {
    oc_error error = {0};
    oc_graph *graph = oc_graph_load_memory(data, size, &error);
    if (graph) {
        assert_sound(graph);
    } else {
        assert_true(error.status == OC_INVALID || error.status == OC_UNSUPPORTED);
        assert_true(*error.message);
    }
    return graph;
}

// Marks the bytes of the file that the graph's constants point to, and returns how many they are.
static size_t mark_weights(oc_bytes file, bool *is_weight) {
    oc_graph *graph = load(file.data, file.size);
    assert_non_null(graph);
    for (int i = 0; i < graph->nodes.count; i++) {
        for (int j = 0; j < graph->nodes.items[i].inputs.count; j++) {
            const oc_value *input = graph->nodes.items[i].inputs.items[j];
            uintptr_t start = input ? (uintptr_t)input->tensor.data - (uintptr_t)file.data : 0;
            if (input && start < file.size && input->tensor.bytes > 16)
                memset(is_weight + start, true, input->tensor.bytes);
        }
    }
    oc_graph_destroy(graph);
    size_t count = 0;
    for (size_t i = 0; i < file.size; i++)
        count += is_weight[i];
    return count;
}

static void weights_are_not_copied(void **state) {
    (void)state;
    oc_bytes file = map_model("mobilenet_v1_0.25_224_float");
    assert_true(mark_weights(file, OC_NEW(&scratch.scope, bool, file.size)) > file.size / 100 * 98);
}

// A cut that takes only the archive, or what is never read, leaves a model that loads.
static void a_cut_gives_an_error_or_a_sound_graph(void **state) {
    (void)state;
    seed_random(1);
    for (int i = 0; i < OC_COUNT(models); i++) {
        oc_bytes file = map_model(models[i]);
        for (int round = 0; round < 150; round++) {
            size_t size = round < 50    ? 1 + (size_t)round
                          : round < 100 ? (size_t)random_int(1, (int)file.size / 2)
                                        : file.size - random_int(1, 20000);
            uint8_t *cut = exact_copy(file, size);
            oc_graph *graph = load(cut, size);
            assert_true(!graph || round >= 100);
            oc_graph_destroy(graph);
            free(cut);
        }
    }
}

static void plan_if_possible(oc_device *device, const oc_graph *graph) {
    oc_error error = {0};
    oc_plan *plan = oc_plan_create(device, graph, NULL, &error);
    assert_true(plan || error.status == OC_INVALID || error.status == OC_UNSUPPORTED);
    oc_plan_destroy(plan);
}

static void damage_model(oc_bytes file, oc_device *device) {
    enum {
        ROUNDS = 1500,
        MOST_BYTES = 3
    };
    bool *is_weight = OC_NEW(&scratch.scope, bool, file.size);
    int *others = OC_NEW(&scratch.scope, int, file.size - mark_weights(file, is_weight));
    int other_count = 0;
    for (size_t i = 0; i < file.size; i++)
        if (!is_weight[i])
            others[other_count++] = (int)i;
    uint8_t *damaged = exact_copy(file, file.size);
    int loaded = 0;
    for (int round = 0; round < ROUNDS; round++) {
        int places[MOST_BYTES];
        int count = 1 + round % MOST_BYTES;
        for (int i = 0; i < count; i++) {
            places[i] = others[random_int(0, other_count - 1)];
            damaged[places[i]] ^= round % 2 ? random_int(1, 255) : 1 << random_int(0, 7);
        }
        oc_graph *graph = load(damaged, file.size);
        if (graph && device)
            plan_if_possible(device, graph);
        loaded += graph != NULL;
        oc_graph_destroy(graph);
        for (int i = 0; i < count; i++)
            damaged[places[i]] = file.data[places[i]];
    }
    free(damaged);
    assert_in_range(loaded, ROUNDS / 20, ROUNDS - ROUNDS / 20);
}

static void damage_gives_an_error_or_a_sound_graph(void **state) {
    (void)state;
    seed_random(2);
    oc_device *device =
        oc_device_open(&(oc_device_params){.name = "reference", .threads = 1}, NULL);
    assert_non_null(device);
    for (int i = 0; i < OC_COUNT(models); i++)
        damage_model(map_model(models[i]), i == 0 ? device : NULL); // the smallest is planned too
    oc_device_close(device);
}

static void run_group(void *failures) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_are_not_copied),
        cmocka_unit_test(a_cut_gives_an_error_or_a_sound_graph),
        cmocka_unit_test(damage_gives_an_error_or_a_sound_graph),
    };
    *(int *)failures = cmocka_run_group_tests(tests, NULL, NULL);
}

int main(void) {
    if (!getenv("OCELLUS_TEST_DATA"))
        return 77;
    int failures = 1;
    oc_try(&scratch.scope, run_group, &failures, NULL);
    oc_scope_release(&scratch.scope);
    return failures;
}
