// A driver's failures reach the caller by name. Those that the drivers at hand never have are put
// into a device's table of entry points.
#include "base/numbers.h"
#include "device/gles/gles.h"
#include "device/opencl/opencl.h"
#include "device/vulkan/vulkan.h"
#include "support/driver_fixture.h"

#include <string.h>

static opencl_api *opencl_of(fixture *f) {
    return &((opencl_device *)f->device)->api;
}

static gles_api *gles_of(fixture *f) {
    return &((gles_device *)f->device)->gl;
}

static vulkan_api *vulkan_of(fixture *f) {
    return &((vulkan_device *)f->device)->api;
}

static void replace_code(fixture *f, oc_program *program, const char *old, const char *new) {
    const char *code = program->shader.code;
    const char *at = strstr(code, old);
    program->shader.code =
        oc_format(&f->scope, "%.*s%s%s", (int)(at - code), code, new, at + strlen(old));
    program->shader.code_bytes = strlen(program->shader.code);
}

DEVICE_TEST(a_failed_build_has_the_log_and_spares_its_batch) {
    oc_program *programs[] = {create_step_program(f), create_step_program(f)};
    replace_code(f, programs[0], "3u", "never_declared");
    oc_programs_build(&f->scope, f->device, programs, OC_COUNT(programs));
    assert_int_equal(programs[0]->status, OC_DEVICE_FAILED);
    assert_mentions(programs[0]->log, "never_declared");
    assert_int_equal(programs[0]->thread_limit, 0);
    assert_int_equal(programs[1]->status, OC_OK);
    check_short_chain(f);
}

static PFN_vkCreateShaderModule create_module;

static VkResult refuse_empty_module(VkDevice device, const VkShaderModuleCreateInfo *info,
                                    const VkAllocationCallbacks *callbacks,
                                    VkShaderModule *module) {
    return info->codeSize ? create_module(device, info, callbacks, module) : VK_ERROR_UNKNOWN;
}

DEVICE_TEST(a_refused_module_spares_its_batch) {
    create_module = vulkan_of(f)->vkCreateShaderModule;
    vulkan_of(f)->vkCreateShaderModule = refuse_empty_module;
    oc_program *programs[] = {create_step_program(f), create_step_program(f)};
    programs[0]->shader.code_bytes = 0;
    oc_programs_build(&f->scope, f->device, programs, OC_COUNT(programs));
    assert_mentions(programs[0]->log, "vkCreateShaderModule failed with VK_ERROR_UNKNOWN");
    assert_int_equal(programs[0]->status, OC_DEVICE_FAILED);
    assert_int_equal(programs[1]->status, OC_OK);
}

DEVICE_TEST(a_failed_link_halves_the_group_down_to_32) {
    oc_program *programs[] = {create_step_program(f), create_step_program(f)};
    for (int i = 0; i < OC_COUNT(programs); i++)
        replace_code(f, programs[i], "main", "not_main");
    programs[1]->shader.threads = 32;
    oc_programs_build(&f->scope, f->device, programs, OC_COUNT(programs));
    assert_int_equal(programs[0]->status, OC_DEVICE_FAILED);
    assert_int_equal(programs[0]->thread_limit, 32);
    assert_int_equal(programs[1]->status, OC_DEVICE_FAILED);
    assert_int_equal(programs[1]->thread_limit, 0);
    // Mesa names the missing function; NVIDIA does not.
    if (!strstr(programs[1]->log, "no program defined"))
        assert_mentions(programs[1]->log, "main");
}

static cl_int allow_16_threads(cl_kernel kernel, cl_device_id device,
                               cl_kernel_work_group_info name, size_t bytes, void *value,
                               size_t *written) {
    (void)kernel, (void)device, (void)name, (void)bytes, (void)written;
    *(size_t *)value = 16;
    return CL_SUCCESS;
}

DEVICE_TEST(a_kernel_may_allow_fewer_threads_than_its_device) {
    opencl_of(f)->clGetKernelWorkGroupInfo = allow_16_threads;
    oc_program *program = create_step_program(f);
    oc_programs_build(&f->scope, f->device, &program, 1);
    assert_int_equal(program->status, OC_UNSUPPORTED);
    assert_int_equal(program->thread_limit, 16);
}

DEVICE_TEST(a_tried_source_is_told_the_limit_of_each_axis) {
    oc_source_build build = f->device->backend->try_source(&f->scope, f->device, OC_SOURCE_OPENCL,
                                                           create_step_program(f)->shader.code);
    assert_true(build.is_built);
    assert_in_range(build.axis_limits[2], 1, f->device->info.limits.group_threads);
}

// Reading the output of a run must fail, whichever way it comes to the host.
static void check_run_fails(fixture *f, const char *reason) {
    for (int staged = 0; staged <= 1; staged++) {
        oc_memory *grids[] = {create_grid(f, OC_MEMORY_WORKING),
                              create_grid(f, staged ? OC_MEMORY_OUTPUT : OC_MEMORY_WORKING)};
        write_seeded_grid(f, grids[0], 0);
        assert_ok(oc_commands_submit(record_chain(f, grids, 2), &f->error), f->error);
        uint32_t word;
        assert_int_equal(oc_memory_read(grids[1], &word, sizeof word, &f->error), OC_DEVICE_FAILED);
        assert_mentions(f->error.message, reason);
    }
}

static cl_int report_failed_event(cl_event event, cl_event_info name, size_t bytes, void *value,
                                  size_t *written) {
    (void)event, (void)name, (void)bytes, (void)written;
    *(cl_int *)value = CL_OUT_OF_RESOURCES;
    return CL_SUCCESS;
}

DEVICE_TEST(an_error_that_is_only_on_an_event_is_seen) {
    opencl_of(f)->clGetEventInfo = report_failed_event;
    check_run_fails(f, "CL_OUT_OF_RESOURCES");
}

static GLenum report_reset(void) {
    return GL_GUILTY_CONTEXT_RESET_EXT;
}

DEVICE_TEST(a_reset_of_the_gpu_is_seen) {
    gles_of(f)->glGetGraphicsResetStatusEXT = report_reset;
    check_run_fails(f, "GL_CONTEXT_LOST");
}

static PFN_vkWaitForFences wait_for_fences;

static VkResult lose_device(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all,
                            uint64_t timeout) {
    wait_for_fences(device, count, fences, all, timeout);
    return VK_ERROR_DEVICE_LOST;
}

static VkResult lose_device_at_once(VkDevice device, VkFence fence) {
    return lose_device(device, 1, &fence, VK_TRUE, UINT64_MAX);
}

DEVICE_TEST(a_lost_device_stays_failed) {
    wait_for_fences = vulkan_of(f)->vkWaitForFences;
    vulkan_of(f)->vkWaitForFences = lose_device;
    vulkan_of(f)->vkGetFenceStatus = lose_device_at_once;
    oc_memory *grids[] = {create_grid(f, OC_MEMORY_INPUT), create_grid(f, OC_MEMORY_OUTPUT)};
    oc_commands *commands = record_chain(f, grids, 2);
    assert_ok(oc_commands_submit(commands, &f->error), f->error);
    uint32_t word;
    for (int attempt = 0; attempt < 2; attempt++) {
        assert_int_equal(oc_memory_read(grids[1], &word, sizeof word, &f->error), OC_DEVICE_FAILED);
        assert_mentions(f->error.message, "VK_ERROR_DEVICE_LOST");
        assert_int_equal(oc_commands_submit(commands, &f->error), OC_DEVICE_FAILED);
    }
}

DEVICE_TEST(a_refused_dispatch_fails_its_submission) {
    oc_memory *grids[] = {create_grid(f, OC_MEMORY_WORKING), create_grid(f, OC_MEMORY_WORKING)};
    oc_commands *commands = record_chain(f, grids, 2);
    commands->dispatches[0].block_count = -1;
    assert_int_equal(oc_commands_submit(commands, &f->error), OC_DEVICE_FAILED);
    assert_mentions(f->error.message, "GL_INVALID_VALUE");
    check_short_chain(f);
}

static __typeof__(glGetError) *get_error;
static bool is_short;

static void lose_uniform(GLint location, GLint value) {
    (void)location, (void)value;
    is_short = true;
}

static GLenum report_shortage_once(void) {
    GLenum code = is_short ? GL_OUT_OF_MEMORY : get_error();
    is_short = false;
    return code;
}

DEVICE_TEST(a_uniform_that_was_refused_is_set_again) {
    oc_memory *grids[] = {create_grid(f, OC_MEMORY_WORKING), create_grid(f, OC_MEMORY_WORKING)};
    oc_dispatch first = {build_step_program(f), {grids[1], grids[0]}, .block_count = 3};
    oc_dispatch second = first;
    second.first_block = 3;
    oc_commands *rest = oc_commands_record(&f->scope, f->device, &second, 1);
    write_seeded_grid(f, grids[0], 1);
    gles_api real = *gles_of(f);
    get_error = real.glGetError;
    gles_of(f)->glUniform1i = lose_uniform;
    gles_of(f)->glGetError = report_shortage_once;
    assert_int_equal(oc_commands_submit(rest, &f->error), OC_OUT_OF_MEMORY);
    *gles_of(f) = real;
    assert_ok(oc_commands_submit(rest, &f->error), f->error);
    assert_ok(oc_commands_submit(oc_commands_record(&f->scope, f->device, &first, 1), &f->error),
              f->error);
    assert_true(grid_is_stepped(f, grids[1], 1, 1));
}

static __typeof__(glGetIntegerv) *get_integer;

static void allow_four_outputs(GLenum name, GLint *value) {
    get_integer(name, value);
    if (name == GL_MAX_COMBINED_SHADER_OUTPUT_RESOURCES)
        *value = 4;
}

DEVICE_TEST(buffers_count_against_the_limit_on_outputs) {
    get_integer = gles_of(f)->glGetIntegerv;
    gles_of(f)->glGetIntegerv = allow_four_outputs;
    assert_ok(oc_gles_describe((gles_device *)f->device, &f->error), f->error);
    assert_int_equal(f->device->info.limits.bindings, 4);
}

static void create_any_grid(void *f) {
    create_grid(f, OC_MEMORY_INPUT);
}

static cl_mem refuse_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host,
                            cl_int *code) {
    (void)context, (void)flags, (void)bytes, (void)host;
    *code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return NULL;
}

static GLenum report_no_memory(void) {
    return GL_OUT_OF_MEMORY;
}

static VkResult refuse_memory(VkDevice device, const VkMemoryAllocateInfo *info,
                              const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory) {
    (void)device, (void)info, (void)callbacks, (void)memory;
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

DEVICE_TEST(out_of_memory_has_its_own_status) {
    if (f->device->backend == &oc_opencl_backend)
        opencl_of(f)->clCreateBuffer = refuse_buffer;
    else if (f->device->backend == &oc_vulkan_backend)
        vulkan_of(f)->vkAllocateMemory = refuse_memory;
    else
        gles_of(f)->glGetError = report_no_memory;
    assert_int_equal(oc_try(&f->scope, create_any_grid, f, &f->error), OC_OUT_OF_MEMORY);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_DEVICE(a_failed_build_has_the_log_and_spares_its_batch, "opencl"),
        ON_DEVICE(a_failed_build_has_the_log_and_spares_its_batch, "gles"),
        ON_DEVICE(a_failed_build_has_the_log_and_spares_its_batch, "gles-fragment"),
        ON_DEVICE(a_refused_module_spares_its_batch, "vulkan"),
        ON_DEVICE(a_lost_device_stays_failed, "vulkan"),
        ON_DEVICE(a_failed_link_halves_the_group_down_to_32, "gles"),
        ON_DEVICE(a_kernel_may_allow_fewer_threads_than_its_device, "opencl"),
        ON_DEVICE(a_tried_source_is_told_the_limit_of_each_axis, "opencl"),
        ON_DEVICE(an_error_that_is_only_on_an_event_is_seen, "opencl"),
        ON_DEVICE(a_reset_of_the_gpu_is_seen, "gles"),
        ON_DEVICE(a_reset_of_the_gpu_is_seen, "gles-fragment"),
        ON_DEVICE(a_refused_dispatch_fails_its_submission, "gles"),
        ON_DEVICE(a_refused_dispatch_fails_its_submission, "gles-fragment"),
        ON_DEVICE(a_uniform_that_was_refused_is_set_again, "gles"),
        ON_DEVICE(a_uniform_that_was_refused_is_set_again, "gles-fragment"),
        ON_DEVICE(buffers_count_against_the_limit_on_outputs, "gles"),
        ON_DRIVERS(out_of_memory_has_its_own_status),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
