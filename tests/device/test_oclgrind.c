// Every operator case under Oclgrind's checks for races, bounds and unset values: with the largest
// tiles, and then in the cooperative form. Oclgrind reports only in its log.
#include "device/opencl/opencl.h"
#include "diagnose/seeded.h"
#include "support/driver_fixture.h"
#include "support/graphs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char log_path[] = "/tmp/ocellus-oclgrind-XXXXXX";

// The check for unset values does not know an instruction that the optimiser makes, and code
// that is not optimised is slow. So it has a pass of its own, over each launch's first and last
// work-group.
static bool unset_values = true;
static bool races_and_bounds = false;

static oc_device *open_oclgrind(bool for_unset_values) {
    setenv("OCLGRIND_DATA_RACES", for_unset_values ? "0" : "1", 1);
    setenv("OCLGRIND_UNINITIALIZED", for_unset_values ? "1" : "0", 1);
    setenv("OCLGRIND_QUICK", for_unset_values ? "1" : "0", 1);
    setenv("OCLGRIND_BUILD_OPTIONS", for_unset_values ? "-cl-opt-disable" : "", 1);
    // Oclgrind crashes if programs are built in parallel.
    oc_error error = {0};
    oc_device *device = oc_device_open(&(oc_device_params){.name = "opencl", .threads = 1}, &error);
    assert_ok(error.status, error);
    return device;
}

// Closes the device, which completes its log.
static const char *close_and_read_log(oc_device *device) {
    static char text[1 << 16];
    assert_mentions(device->info.gpu, "Oclgrind");
    oc_device_close(device);
    FILE *file = fopen(log_path, "r");
    assert_non_null(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

static void run_faulty_kernel(fixture *f) {
    oc_program *program = create_step_program(f);
    program->shader.code =
        "kernel void run(global uint *output, global const uint *input, int first_block) {\n"
        "    local uint shared[65];\n"
        "    int thread = get_local_id(0);\n"
        "    shared[thread] = thread;\n"
        "    output[thread] = shared[thread + 1] + input[384 + thread / 63 - 1];\n"
        "}\n";
    program->shader.code_bytes = strlen(program->shader.code);
    oc_programs_build(&f->scope, f->device, &program, 1);
    oc_dispatch dispatch = {
        .program = program,
        .bindings = {create_grid(f, OC_MEMORY_WORKING), create_grid(f, OC_MEMORY_WORKING)},
        .block_count = 1};
    write_seeded_grid(f, dispatch.bindings[1], 1);
    oc_commands *commands = oc_commands_record(&f->scope, f->device, &dispatch, 1);
    assert_ok(oc_commands_submit(commands, &f->error), f->error);
    assert_ok(oc_device_wait(f->device, &f->error), f->error);
}

static void the_checks_are_active(void **state) {
    oc_device *device = open_oclgrind(*(bool *)*state);
    run_fixture(device, run_faulty_kernel);
    const char *log = close_and_read_log(device);
    assert_mentions(log, "Invalid read");
    assert_mentions(log, *state == &unset_values ? "Uninitialized value" : "data race");
}

typedef struct variant_wish {
    bool cooperative;
    int cooperative_steps; // that could be so
} variant_wish;

// Small groups, because each thread is simulated. A cooperative one has threads on every axis.
static int merit(const kernel_variant *variant, bool cooperative) {
    if ((variant->slices > 1) != cooperative)
        return 0;
    int threads = variant->pixel_threads * variant->group_threads * variant->slices;
    int axes = (variant->tile_pixels > 1) + (variant->tile_groups > 1) + (variant->unroll > 1) +
               (variant->pixel_threads > 1) + (variant->group_threads > 1) + (variant->slices > 2);
    return 1000 * (axes + 1) - threads;
}

static int choose_variant(void *context, const oc_step *step, const kernel_variant *variants,
                          int count) {
    (void)step;
    variant_wish *wish = context;
    int best = 0;
    bool can_cooperate = false;
    for (int i = 0; i < count; i++) {
        can_cooperate |= variants[i].slices > 1;
        if (merit(&variants[i], wish->cooperative) > merit(&variants[best], wish->cooperative))
            best = i;
    }
    wish->cooperative_steps += can_cooperate;
    return best;
}

// Returns how many steps used shared memory.
static int run_case(const oc_case *chosen, oc_device *device, variant_wish *wish) {
    oc_error error = {0};
    oc_plan_params params = {.inputs = &(oc_input_params){.photo = chosen->photo},
                             .input_count = chosen->photo != NULL,
                             .strict = true,
                             .unchecked = true};
    oc_graph *graph = oc_case_graph(chosen, &error);
    plan_advice advice = {.choose = choose_variant, .context = wish};
    oc_plan *plan = oc_plan_create_advised(device, graph, &params, advice, &error);
    if (!plan) { // Oclgrind lacks some functions that its optimiser calls
        setenv("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable", 1);
        plan = oc_plan_create_advised(device, graph, &params, advice, &error);
    }
    assert_ok(plan ? OC_OK : error.status, error);
    assert_int_equal(plan->info.cpu_steps, 0);
    // Where most work-groups are left out, an output's count is whatever the poison adds up to.
    oc_status status = oc_run_seeded(plan, &error);
    const char *is_quick = getenv("OCLGRIND_QUICK");
    if (status != OC_WRONG_RESULT || !is_quick || *is_quick != '1')
        assert_ok(status, error);
    int sharing = 0;
    for (int i = 0; i < plan->info.steps; i++)
        sharing += plan->steps[i].program->shader.shared_bytes > 0;
    oc_plan_destroy(plan);
    oc_graph_destroy(graph);
    return sharing;
}

// After a write, Oclgrind takes all that it did not cover as unset.
static oc_status write_whole(oc_memory *memory, const void *data, size_t bytes, oc_error *error) {
    void *whole = test_malloc(memory->shape.bytes);
    oc_status status = oc_opencl_read_memory(memory, whole, memory->shape.bytes, error);
    memcpy(whole, data, bytes);
    if (status == OC_OK)
        status = oc_opencl_write_memory(memory, whole, memory->shape.bytes, error);
    test_free(whole);
    return status;
}

static void every_case_is_clean(void **state) {
    oc_backend backend = oc_opencl_backend;
    backend.write_memory = write_whole;
    int sharing = 0;
    for (int i = 0; oc_case_at(i); i++) {
        oc_device *device = open_oclgrind(*(bool *)*state);
        device->backend = &backend;
        variant_wish wish = {0};
        assert_int_equal(run_case(oc_case_at(i), device, &wish), 0);
        wish.cooperative = true;
        if (wish.cooperative_steps)
            sharing += run_case(oc_case_at(i), device, &wish);
        const char *log = close_and_read_log(device);
        if (*log)
            fail_msg("case %s: %.700s", oc_case_at(i)->name, log);
    }
    assert_true(sharing > 0);
}

int main(void) {
#ifdef __SANITIZE_ADDRESS__
    return 77; // the kernels are the same as in the other build
#endif
    const char *library = "/usr/lib/oclgrind/liboclgrind-rt.so";
    if (access(library, R_OK) != 0)
        return 77;
    close(mkstemp(log_path));
    setenv("OCELLUS_OPENCL_LIBRARY", library, 1);
    setenv("OCELLUS_CACHE_DIR", "", 1); // each pass builds its own programs
    setenv("OCLGRIND_LOG", log_path, 1);
    setenv("OCLGRIND_CHECK_API", "1", 1);
    setenv("OCLGRIND_NUM_THREADS", "1", 1);
    setenv("OCLGRIND_UNIFORM_WRITES", "1", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(the_checks_are_active, &races_and_bounds),
        cmocka_unit_test_prestate(every_case_is_clean, &races_and_bounds),
        cmocka_unit_test_prestate(the_checks_are_active, &unset_values),
        cmocka_unit_test_prestate(every_case_is_clean, &unset_values),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(log_path);
    return failures;
}
