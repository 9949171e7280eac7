// Under a profile, the device layer rejects what that GPU would, and plans stay within it.
#include "base/numbers.h"
#include "device/gles/gles.h"
#include "plan/variant.h"
#include "support/driver_fixture.h"
#include "support/graphs.h"

static oc_device *open_within(const char *name, const char *profile) {
    oc_error error = {0};
    oc_device *device =
        oc_device_open(&(oc_device_params){.name = name, .limits = profile}, &error);
    assert_ok(error.status, error);
    return device;
}

static void run_within(const char *name, const char *profile, void (*body)(fixture *)) {
    oc_device *device = open_within(name, profile);
    run_fixture(device, body);
    oc_device_close(device);
}

#define PROFILE_TEST(body, device, profile)                                                        \
    static void body(fixture *f);                                                                  \
    static void body##_test(void **state) {                                                        \
        (void)state;                                                                               \
        run_within(device, profile, body);                                                         \
    }                                                                                              \
    static void body(fixture *f)

// A program that claims `limit` in one of its shader's fields builds, and one more is refused.
#define ASSERT_LIMIT(f, field, limit, words)                                                       \
    for (int excess = 0; excess <= 1; excess++) {                                                  \
        oc_program *program = create_step_program(f);                                              \
        program->shader.field = (limit) + excess;                                                  \
        oc_programs_build(&(f)->scope, (f)->device, &program, 1);                                  \
        assert_int_equal(program->status, excess ? OC_UNSUPPORTED : OC_OK);                        \
        if (excess)                                                                                \
            assert_mentions(program->log, words ", and the limit is " #limit);                     \
    }

PROFILE_TEST(group_size, "gles", "mali-g71") {
    ASSERT_LIMIT(f, threads, 128, "threads in a work-group");
}

PROFILE_TEST(group_size_of_a_built_kernel, "opencl", "mali-t628") {
    assert_int_equal(f->device->info.limits.group_threads, 256);
    ASSERT_LIMIT(f, threads, 64, "threads in a work-group");
}

PROFILE_TEST(shared_memory, "opencl", "powervr-ge8320") {
    ASSERT_LIMIT(f, shared_bytes, 4096, "bytes of shared memory");
}

PROFILE_TEST(bindings, "gles", "minimum") {
    ASSERT_LIMIT(f, binding_count, 4, "bindings");
}

PROFILE_TEST(render_targets, "gles-fragment", "adreno-330") {
    ASSERT_LIMIT(f, target_count, 4, "render targets");
}

typedef struct memory_attempt {
    fixture *f;
    oc_memory_shape shape;
} memory_attempt;

static void create_attempted(void *context) {
    memory_attempt *attempt = context;
    oc_memory_create(&attempt->f->scope, attempt->f->device, attempt->shape, OC_MEMORY_WORKING);
}

static oc_status try_memory(fixture *f, oc_memory_shape shape) {
    return oc_try(&f->scope, create_attempted, &(memory_attempt){f, shape}, &f->error);
}

static oc_status try_texture(fixture *f, int width, int height, int layers) {
    return try_memory(
        f, (oc_memory_shape){(size_t)4 * width * height * layers, width, height, layers, 1, false});
}

PROFILE_TEST(texture_size, "gles-fragment", "vivante-gc7000") {
    assert_int_equal(try_texture(f, 8064, 1, 1), OC_OK);
    assert_int_equal(try_texture(f, 8065, 1, 1), OC_UNSUPPORTED);
    assert_int_equal(try_texture(f, 1, 8065, 1), OC_UNSUPPORTED);
    assert_int_equal(try_texture(f, 1, 1, 257), OC_UNSUPPORTED);
    assert_mentions(f->error.message, "within the limits of vivante-gc7000 allows 8064x8064");
}

PROFILE_TEST(buffer_size, "opencl", "minimum") {
    assert_int_equal(try_memory(f, (oc_memory_shape){.bytes = 128 << 20}), OC_OK);
    assert_int_equal(try_memory(f, (oc_memory_shape){.bytes = (128 << 20) + 4}), OC_UNSUPPORTED);
    assert_mentions(f->error.message, "holds at most 134217728");
}

PROFILE_TEST(work_without_extensions, "gles", "mali-t628") {
    assert_null(((gles_device *)f->device)->gl.glBufferStorageEXT);
    assert_mentions(f->device->info.missing_extensions, "GL_EXT_buffer_storage");
    check_short_chain(f);
}

static void an_api_that_the_gpu_lacks_is_missing(void **state) {
    (void)state;
    oc_error error;
    assert_null(
        oc_device_open(&(oc_device_params){.name = "gles", .limits = "adreno-330"}, &error));
    assert_int_equal(error.status, OC_NO_DEVICE);
    assert_mentions(error.message, "the GPU of profile adreno-330 has no gles");
    assert_null(oc_device_open(&(oc_device_params){.limits = "mali"}, &error));
    assert_int_equal(error.status, OC_INVALID);
    assert_mentions(error.message, "mali-t628, mali-g71");
}

static void a_profile_as_data_only_lowers(void **state) {
    (void)state;
    oc_profile_api api = {.name = "gles",
                          .gpu = "Adreno 505",
                          .limits = {.group_threads = 1 << 20, .shared_bytes = 100},
                          .missing_extensions = "GL_KHR_parallel_shader_compile"};
    oc_device_params params = {.name = "gles", .profile = &(oc_profile){"mine", &api, 1}};
    oc_error error;
    oc_device *plain = open_test_device("gles");
    oc_device *device = oc_device_open(&params, &error);
    assert_int_equal(device->info.limits.group_threads, plain->info.limits.group_threads);
    assert_int_equal(device->info.limits.bindings, plain->info.limits.bindings);
    assert_int_equal(device->info.limits.shared_bytes, 100);
    assert_string_equal(device->info.profile, "mine");
    assert_string_equal(oc_family_of(&device->info)->mark, "Adreno");
    assert_non_null(((gles_device *)device)->gl.glBufferStorageEXT);
    assert_null(((gles_device *)device)->gl.glMaxShaderCompilerThreadsKHR);
    oc_device_close(device);
    oc_device_close(plain);

    api.limits.bindings = 3;
    assert_null(oc_device_open(&params, &error));
    assert_mentions(error.message, "fewer than 4 bindings");
}

// About 300 million multiply-adds in one step.
static void fill_heavy(oc_graph *graph, void *context) {
    (void)context;
    const oc_value *x = FLOAT_INPUT(graph, 1, 64, 90, 90);
    oc_compose_output(graph, OC_NODE(graph, "Conv", x, RANDOM_CONSTANT(graph, 64, 64, 3, 3)));
}

static oc_plan *plan_heavy(const char *name, const char *profile, plan_advice advice) {
    oc_device *device = open_within(name, profile);
    oc_graph *graph = compose_graph(fill_heavy, NULL);
    oc_plan *plan = plan_graph(device, graph, advice);
    oc_graph_destroy(graph);
    oc_device_close(device);
    return plan;
}

static void plans_take_the_familys_defaults_and_bound_each_job_test(void **state) {
    oc_plan *plan = plan_heavy(*state, "powervr-ge8320", (plan_advice){0});
    const planned_step *heavy = &plan->steps[1];
    assert_in_range(heavy->variant.pixel_threads * heavy->variant.group_threads, 1, 32);
    assert_int_equal(heavy->variant.slices, 1);
    const oc_commands *commands = plan->steps[0].commands;
    int64_t block_work = heavy->info.work / oc_call_blocks(&heavy->program->call);
    int jobs = 1;
    for (int64_t i = 0, job_work = 0; i < commands->count; i++) {
        const oc_dispatch *dispatch = &commands->dispatches[i];
        job_work += dispatch->program == heavy->program ? dispatch->block_count * block_work : 0;
        assert_in_range(job_work, 0, 100000000);
        job_work = dispatch->flushes ? 0 : job_work;
        jobs += dispatch->flushes;
    }
    assert_true(jobs >= 3);
    oc_plan_destroy(plan);
}

static int choose_largest_group(void *largest_offered, const oc_step *step,
                                const kernel_variant *variants, int count) {
    int best = 0;
    for (int i = 0, most = 0; i < count && step->traits.terms; i++) {
        int threads = variants[i].pixel_threads * variants[i].group_threads * variants[i].slices;
        best = threads > most ? i : best;
        most = (int)oc_max(most, threads);
        *(int *)largest_offered = (int)oc_max(*(int *)largest_offered, threads);
    }
    return best;
}

static void a_plan_learns_of_the_kernels_limit_by_building(void **state) {
    (void)state;
    int offered = 0;
    oc_plan *plan =
        plan_heavy("opencl", "mali-t628", (plan_advice){choose_largest_group, &offered, false});
    assert_int_equal(offered, 256);
    assert_int_equal(plan->steps[1].program->shader.threads, 64);
    oc_plan_destroy(plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(group_size_test),
        cmocka_unit_test(group_size_of_a_built_kernel_test),
        cmocka_unit_test(shared_memory_test),
        cmocka_unit_test(bindings_test),
        cmocka_unit_test(render_targets_test),
        cmocka_unit_test(texture_size_test),
        cmocka_unit_test(buffer_size_test),
        cmocka_unit_test(work_without_extensions_test),
        cmocka_unit_test(an_api_that_the_gpu_lacks_is_missing),
        cmocka_unit_test(a_profile_as_data_only_lowers),
        ON_DRIVERS(plans_take_the_familys_defaults_and_bound_each_job),
        cmocka_unit_test(a_plan_learns_of_the_kernels_limit_by_building),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
