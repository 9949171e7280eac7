// Convolutions on a matrix unit, in variants drawn from all that fit. Each plan's own check
// compares every program with the host, and strict mode makes a difference an error.
//
// Debian's lavapipe has no matrix unit. OCELLUS_TEST_NEW_MESA names an installation of a newer one,
// with a spirv-val to match; without it the test uses the machine's own driver, or is skipped.
#include "support/driver_fixture.h"
#include "support/graphs.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CASES = 4,
    VARIANTS_A_CASE = 4,
    SKIPPED = 77
};

static const oc_value *convolve(oc_graph *graph, const oc_value *x, int outputs, int inputs,
                                int size) {
    return OC_NODE(graph, "Conv", x, RANDOM_CONSTANT(graph, outputs, inputs, size, size));
}

// The convolution in the middle reads and writes halves.
static void fill_case(oc_graph *graph, void *context) {
    static const int cases[CASES][4] = {
        {1, 67, 37, 3}, {1, 200, 70, 1}, {2, 12, 32, 2}, {1, 18, 9, 5}};
    const int *sizes = cases[*(int *)context % CASES];
    int inputs = sizes[0] * sizes[1];
    int outputs = sizes[0] * sizes[2];
    const oc_value *x =
        FLOAT_INPUT(graph, random_int(1, 2), 4, random_int(6, 11), random_int(7, 13));
    x = convolve(graph, convolve(graph, x, inputs, 4, 1), outputs, sizes[1], sizes[3]);
    OC_INTS(graph, "group", sizes[0]);
    OC_INTS(graph, "strides", 1, random_int(1, 2));
    OC_INTS(graph, "pads", sizes[3] / 2, 0, 0, sizes[3] / 2);
    x = OC_NODE(graph, "Relu", OC_NODE(graph, "Add", x, RANDOM_CONSTANT(graph, outputs, 1, 1)));
    oc_compose_output(graph, convolve(graph, x, 1, outputs, 1));
}

static int draw_matrix_variant(void *context, const oc_step *step, const kernel_variant *variants,
                               int count) {
    (void)context;
    (void)step;
    int drawn = 0;
    for (int i = 0, seen = 0; i < count; i++)
        if (variants[i].matrix.threads && random_int(0, seen++) == 0)
            drawn = i;
    return drawn;
}

static void validate(const oc_step_info *step) {
    char path[] = "/tmp/ocellus-module-XXXXXX";
    int file = mkstemp(path);
    assert_int_equal(write(file, step->source, step->source_bytes), step->source_bytes);
    close(file);
    char tool[PATH_MAX];
    snprintf(tool, sizeof tool, "%s/bin/spirv-val", getenv("OCELLUS_TEST_NEW_MESA"));
    pid_t child;
    int status = -1;
    if (posix_spawn(&child, tool, NULL, NULL,
                    (char *[]){tool, "--target-env", "vulkan1.3", path, NULL}, environ) == 0)
        waitpid(child, &status, 0);
    unlink(path);
    assert_int_equal(status, 0);
}

static void matrix_variants_agree_with_the_host(void **state) {
    const char *rounds = getenv("OCELLUS_TEST_ROUNDS");
    for (int number = 0; number < CASES * VARIANTS_A_CASE * (rounds ? strtol(rounds, NULL, 10) : 1);
         number++) {
        seed_random(number);
        oc_graph *graph = compose_graph(fill_case, &number);
        oc_error error = {0};
        oc_plan *plan = oc_plan_create_advised(
            *state, graph, &(oc_plan_params){.strict = true, .precision = OC_PRECISION_FP16},
            (plan_advice){.choose = draw_matrix_variant}, &error);
        assert_ok(error.status, error);
        assert_mentions(oc_plan_step(plan, 2)->variant, "matrix");
        if (getenv("OCELLUS_TEST_NEW_MESA"))
            validate(oc_plan_step(plan, 2));
        oc_plan_destroy(plan);
        oc_graph_destroy(graph);
    }
}

int main(void) {
    const char *mesa = getenv("OCELLUS_TEST_NEW_MESA");
    char driver[PATH_MAX];
    if (mesa) {
        snprintf(driver, sizeof driver, "%s/share/vulkan/icd.d", mesa);
        setenv("VK_ICD_FILENAMES", driver, 1);
    }
    unsetenv("OCELLUS_VULKAN_LIBRARY"); // Debian's validation layer knows no matrices
    oc_device *device =
        oc_device_open(&(oc_device_params){.name = "vulkan", .cache_folder = ""}, NULL);
    int failures = mesa ? 1 : SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(matrix_variants_agree_with_the_host, device)};
    if (device && device->matrix.threads)
        failures = cmocka_run_group_tests(tests, NULL, NULL);
    else
        puts("there is no Vulkan device with a matrix unit");
    oc_device_close(device);
    return failures;
}
