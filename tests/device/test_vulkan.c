// What is particular to Vulkan, through the strict loader: that validation is really on, the calls
// that memory and runs cost, and GPUs that are not at hand.
#include "base/numbers.h"
#include "device/strict_vulkan.h"
#include "device/vulkan/vulkan.h"
#include "support/driver_fixture.h"
#include "support/graphs.h"

#include <dlfcn.h>
#include <spirv/unified1/spirv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static strict_vulkan_hooks *hooks;

static int reset_hooks(void **state) {
    (void)state;
    *hooks = (strict_vulkan_hooks){0};
    return 0;
}

// ---- Validation

static char finding[1024];

static void keep_finding(const char *text) {
    snprintf(finding, sizeof finding, "%s", text);
}

DEVICE_TEST(a_missing_barrier_is_found) {
    oc_memory *grids[] = {create_grid(f, OC_MEMORY_WORKING), create_grid(f, OC_MEMORY_WORKING),
                          create_grid(f, OC_MEMORY_WORKING)};
    const oc_commands *right = record_chain(f, grids, OC_COUNT(grids));
    for (int i = 0; i < right->count; i++)
        right->dispatches[i].waits = right->dispatches[i].flushes = false;
    vulkan_commands wrong = {.base = *right};
    hooks->report = keep_finding;
    assert_ok(oc_vulkan_record(&wrong.base, &f->error), f->error);
    oc_vulkan_destroy_commands(&wrong.base);
    assert_mentions(finding, "READ_AFTER_WRITE");
}

// ---- Calls

static struct {
    int allocations; // that are alive
    int submissions;
    int waits;
} calls;

REPLACEMENT(VkResult, vkAllocateMemory, VkDevice device, const VkMemoryAllocateInfo *info,
            const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory) {
    calls.allocations++;
    return real_vkAllocateMemory(device, info, callbacks, memory);
}

REPLACEMENT(void, vkFreeMemory, VkDevice device, VkDeviceMemory memory,
            const VkAllocationCallbacks *callbacks) {
    calls.allocations--;
    real_vkFreeMemory(device, memory, callbacks);
}

REPLACEMENT(VkResult, vkQueueSubmit, VkQueue queue, uint32_t count, const VkSubmitInfo *batches,
            VkFence fence) {
    calls.submissions++;
    return real_vkQueueSubmit(queue, count, batches, fence);
}

// It follows each wait, however that was done.
REPLACEMENT(VkResult, vkResetFences, VkDevice device, uint32_t count, const VkFence *fences) {
    calls.waits++;
    return real_vkResetFences(device, count, fences);
}

static PFN_vkVoidFunction count_calls(const char *name, PFN_vkVoidFunction function) {
    REPLACE(vkAllocateMemory)
    REPLACE(vkFreeMemory)
    REPLACE(vkQueueSubmit)
    REPLACE(vkResetFences)
    return function;
}

static int start_counting(void **state) {
    (void)state;
    memset(&calls, 0, sizeof calls);
    hooks->replace = count_calls;
    return 0;
}

DEVICE_TEST(a_run_is_one_submission_and_one_wait) {
    for (int unified = 0; unified <= 1; unified++) {
        ((vulkan_device *)f->device)->is_unified = unified;
        oc_memory *input = create_grid(f, OC_MEMORY_INPUT);
        oc_memory *outputs[] = {create_grid(f, OC_MEMORY_OUTPUT), create_grid(f, OC_MEMORY_OUTPUT)};
        bool is_mirrored = ((vulkan_memory *)input)->mirror.handle;
        assert_int_equal(is_mirrored, !unified && getenv("STRICT_VULKAN_DISCRETE"));
        oc_program *program = build_step_program(f);
        oc_dispatch dispatches[] = {
            {.program = program, .bindings = {outputs[0], input}, .block_count = GRID_BLOCKS},
            {.program = program, .bindings = {outputs[1], outputs[0]}, .block_count = GRID_BLOCKS}};
        for (int jobs = 1; jobs <= 2; jobs++) {
            dispatches[0].flushes = jobs == 2;
            oc_commands *commands = oc_commands_record(&f->scope, f->device, dispatches, 2);
            memset(&calls, 0, sizeof calls);
            write_seeded_grid(f, input, jobs);
            assert_ok(oc_commands_submit(commands, &f->error), f->error);
            assert_true(grid_is_stepped(f, outputs[0], jobs, 1));
            assert_true(grid_is_stepped(f, outputs[1], jobs, 2));
            assert_int_equal(calls.submissions, jobs);
            assert_int_equal(calls.waits, 1);
            assert_int_equal(calls.allocations, 0);
        }
    }
}

// Each buffer is filled with its place in the list, which shows any overlap.
DEVICE_TEST(buffers_share_few_allocations_and_give_them_back) {
    enum {
        BUFFERS = 5000,
        LARGEST = 9000
    };
    vulkan_device *device = (vulkan_device *)f->device;
    vulkan_buffer *buffers = OC_NEW(&f->scope, vulkan_buffer, BUFFERS);
    int *sizes = OC_NEW(&f->scope, int, BUFFERS);
    seed_random(1);
    int allocations_when_full = 0;
    for (int turn = 0; turn < 3 * BUFFERS; turn++) {
        int i = turn < BUFFERS ? turn : random_int(0, BUFFERS - 1);
        oc_vulkan_destroy_buffer(device, &buffers[i]);
        sizes[i] = random_int(1, LARGEST);
        assert_ok(
            oc_vulkan_create_buffer(device, VULKAN_POOL_UPLOAD, sizes[i], &buffers[i], &f->error),
            f->error);
        memset(buffers[i].mapped, i, sizes[i]);
        allocations_when_full = turn < BUFFERS ? calls.allocations : allocations_when_full;
    }
    assert_in_range(allocations_when_full, 2, 20);
    assert_in_range(calls.allocations, 2, allocations_when_full + 1);
    char *expected = OC_NEW(&f->scope, char, LARGEST);
    for (int i = 0; i < BUFFERS; i++) {
        assert_memory_equal(buffers[i].mapped, memset(expected, i, sizes[i]), sizes[i]);
        oc_vulkan_destroy_buffer(device, &buffers[i]);
    }
    assert_int_equal(calls.allocations, 0);
}

static void a_type_of_memory_needs_no_feature_and_a_heap_with_room(void **state) {
    (void)state;
    VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    static vulkan_device device;
    device.memory =
        (VkPhysicalDeviceMemoryProperties){4,
                                           {{local | VK_MEMORY_PROPERTY_PROTECTED_BIT, 1},
                                            {local | VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD, 1},
                                            {local | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, 0},
                                            {local | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, 1}},
                                           2,
                                           {{.size = 100}, {.size = 200}}};
    assert_int_equal(oc_vulkan_find_type(&device, &(VkMemoryRequirements){100, 1, 15}, local), 2);
    assert_int_equal(oc_vulkan_find_type(&device, &(VkMemoryRequirements){101, 1, 15}, local), 3);
    assert_int_equal(oc_vulkan_find_type(&device, &(VkMemoryRequirements){201, 1, 15}, local), -1);
}

// ---- Binaries

static bool builds_from(fixture *f, oc_blob binary) {
    oc_program *program = create_step_program(f);
    program->binary = binary;
    oc_programs_build(&f->scope, f->device, &program, 1);
    assert_int_equal(program->status, OC_OK);
    return program->is_from_binary;
}

DEVICE_TEST(only_the_drivers_own_binary_is_loaded) {
    f->device->cache.folder[0] = '/'; // it is on, though nothing here touches a file
    oc_blob binary = oc_vulkan_save_program(&f->scope, build_step_program(f));
    f->device->cache.folder[0] = '\0';
    assert_true(builds_from(f, binary));
    assert_false(builds_from(f, (oc_blob){binary.data, 8}));
    char *foreign = oc_copy(&f->scope, binary.data, binary.bytes);
    foreign[offsetof(VkPipelineCacheHeaderVersionOne, pipelineCacheUUID)] ^= 1;
    assert_false(builds_from(f, (oc_blob){foreign, binary.bytes}));
}

// ---- Other GPUs

// The driver's first device is listed once for each of these.
static const struct {
    const char *name;
    VkPhysicalDeviceType type;
    const char *extension;
    int place;
    int compute_units;
} pretended[] = {
    {"A simulator", VK_PHYSICAL_DEVICE_TYPE_CPU, "VK_KHR_portability_subset", 3, 0},
    {"A guest's GPU", VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, "VK_AMD_shader_core_properties", 2, 40},
    {"Mali", VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, "VK_ARM_shader_core_builtins", 1, 4},
    {"NVIDIA", VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, "VK_NV_shader_sm_builtins", 0, 132},
};
static int asked; // the one whose properties were given last
static bool is_bare_loader;
static bool lists_portable_drivers;
static bool enables_subset;

REPLACEMENT(VkResult, vkEnumerateInstanceExtensionProperties, const char *layer, uint32_t *count,
            VkExtensionProperties *extensions) {
    VkResult result = real_vkEnumerateInstanceExtensionProperties(layer, count, extensions);
    *count = is_bare_loader ? 0 : *count;
    return is_bare_loader ? VK_SUCCESS : result;
}

REPLACEMENT(VkResult, vkCreateInstance, const VkInstanceCreateInfo *info,
            const VkAllocationCallbacks *callbacks, VkInstance *instance) {
    if (is_bare_loader && info->pApplicationInfo->apiVersion != VK_API_VERSION_1_0)
        return VK_ERROR_INCOMPATIBLE_DRIVER;
    lists_portable_drivers = info->flags & VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    return real_vkCreateInstance(info, callbacks, instance);
}

REPLACEMENT(VkResult, vkEnumeratePhysicalDevices, VkInstance instance, uint32_t *count,
            VkPhysicalDevice *gpus) {
    VkResult result = real_vkEnumeratePhysicalDevices(instance, count, gpus);
    *count = OC_COUNT(pretended);
    for (uint32_t i = 1; gpus && i < *count; i++)
        gpus[i] = gpus[0];
    asked = -1;
    return result;
}

REPLACEMENT(void, vkGetPhysicalDeviceProperties, VkPhysicalDevice gpu,
            VkPhysicalDeviceProperties *properties) {
    real_vkGetPhysicalDeviceProperties(gpu, properties);
    asked++;
    properties->deviceType = pretended[asked].type;
    snprintf(properties->deviceName, sizeof properties->deviceName, "%s", pretended[asked].name);
}

REPLACEMENT(VkResult, vkEnumerateDeviceExtensionProperties, VkPhysicalDevice gpu, const char *layer,
            uint32_t *count, VkExtensionProperties *extensions) {
    (void)gpu, (void)layer;
    *count = 1;
    if (extensions)
        snprintf(extensions->extensionName, sizeof extensions->extensionName, "%s",
                 pretended[asked].extension);
    return VK_SUCCESS;
}

REPLACEMENT(void, vkGetPhysicalDeviceProperties2, VkPhysicalDevice gpu,
            VkPhysicalDeviceProperties2 *properties) {
    VkPhysicalDeviceShaderSMBuiltinsPropertiesNV *nvidia = properties->pNext;
    VkPhysicalDeviceShaderCoreBuiltinsPropertiesARM *arm = properties->pNext;
    VkPhysicalDeviceShaderCorePropertiesAMD *amd = properties->pNext;
    if (nvidia->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV) {
        nvidia->shaderSMCount = 132;
    } else if (arm->sType ==
               VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_BUILTINS_PROPERTIES_ARM) {
        arm->shaderCoreCount = 4;
    } else if (amd->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD) {
        amd->shaderEngineCount = amd->shaderArraysPerEngineCount = 2;
        amd->computeUnitsPerShaderArray = 10;
    } else {
        real_vkGetPhysicalDeviceProperties2(gpu, properties);
    }
    if (amd->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES)
        ((VkPhysicalDeviceMaintenance4Properties *)properties->pNext)->maxBufferSize = 1 << 26;
}

REPLACEMENT(VkResult, vkCreateDevice, VkPhysicalDevice gpu, const VkDeviceCreateInfo *info,
            const VkAllocationCallbacks *callbacks, VkDevice *device) {
    assert_null(info->pEnabledFeatures);
    enables_subset = info->enabledExtensionCount == 1 &&
                     !strcmp(info->ppEnabledExtensionNames[0], pretended[0].extension);
    VkDeviceCreateInfo plain = *info;
    plain.enabledExtensionCount = 0;
    return real_vkCreateDevice(gpu, &plain, callbacks, device);
}

static PFN_vkVoidFunction pretend(const char *name, PFN_vkVoidFunction function) {
    if (is_bare_loader && !strcmp(name, "vkEnumerateInstanceVersion"))
        return NULL;
    REPLACE(vkCreateDevice)
    REPLACE(vkCreateInstance)
    REPLACE(vkEnumerateDeviceExtensionProperties)
    REPLACE(vkEnumerateInstanceExtensionProperties)
    REPLACE(vkEnumeratePhysicalDevices)
    REPLACE(vkGetPhysicalDeviceProperties)
    REPLACE(vkGetPhysicalDeviceProperties2)
    return function;
}

static void gpus_are_ranked_and_described(void **state) {
    (void)state;
    hooks->replace = pretend;
    for (int i = 0; i < OC_COUNT(pretended); i++) {
        char name[32];
        snprintf(name, sizeof name, "vulkan:%d", pretended[i].place);
        oc_device *device = open_test_device(pretended[i].place ? name : "gpu");
        assert_string_equal(device->info.gpu, pretended[i].name);
        assert_int_equal(device->info.is_gpu, i > 0);
        assert_int_equal(device->info.compute_units, pretended[i].compute_units);
        assert_int_equal(device->info.limits.buffer_bytes, 1 << 26);
        assert_int_equal(enables_subset, i == 0);
        assert_true(lists_portable_drivers);
        oc_device_close(device);
    }
}

static void a_bare_loader_of_version_1_0_will_do(void **state) {
    (void)state;
    hooks->replace = pretend;
    is_bare_loader = true;
    run_fixture_on("vulkan", check_short_chain);
    is_bare_loader = false;
    assert_false(lists_portable_drivers);
}

// ---- Subgroups

static uint32_t claimed_version;
static int full_pipelines;

static void claim_version(VkPhysicalDevice gpu, VkPhysicalDeviceProperties *properties) {
    real_vkGetPhysicalDeviceProperties(gpu, properties);
    properties->apiVersion = claimed_version;
}

REPLACEMENT(VkResult, vkCreateComputePipelines, VkDevice device, VkPipelineCache cache,
            uint32_t count, const VkComputePipelineCreateInfo *info,
            const VkAllocationCallbacks *callbacks, VkPipeline *pipeline) {
    if (info->stage.flags & VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT)
        full_pipelines++;
    return real_vkCreateComputePipelines(device, cache, count, info, callbacks, pipeline);
}

static PFN_vkVoidFunction watch_subgroups(const char *name, PFN_vkVoidFunction function) {
    REPLACE(vkCreateComputePipelines)
    if (strcmp(name, "vkGetPhysicalDeviceProperties") != 0)
        return function;
    real_vkGetPhysicalDeviceProperties = (PFN_vkGetPhysicalDeviceProperties)function;
    return (PFN_vkVoidFunction)claim_version;
}

static void compose_sum(oc_graph *graph, void *context) {
    (void)context;
    oc_compose_output(graph, OC_NODE(graph, "GlobalAveragePool", FLOAT_INPUT(graph, 1, 4, 9, 9)));
}

static int choose_32_slices(void *context, const oc_step *step, const kernel_variant *variants,
                            int count) {
    (void)context, (void)step;
    for (int i = 0; i < count; i++)
        if (variants[i].slices == 32 && oc_variant_threads(variants[i]) == 32)
            return i;
    return 0;
}

static bool has_built_in(const oc_step_info *step, SpvBuiltIn built_in) {
    const uint32_t decoration[] = {SpvDecorationBuiltIn, built_in};
    for (const uint32_t *words = (const uint32_t *)step->source + 5;
         (const char *)words < step->source + step->source_bytes; words += *words >> 16)
        if (*words == (4 << 16 | SpvOpDecorate) &&
            !memcmp(words + 2, decoration, sizeof decoration))
            return true;
    return false;
}

// Vulkan relates a thread's place in its subgroup to nothing else, and only if subgroups are full.
static void shuffles_have_full_subgroups_that_number_the_threads(void **state) {
    (void)state;
    hooks->replace = watch_subgroups;
    oc_graph *graph = compose_graph(compose_sum, NULL);
    static const struct {
        int minor; // before 1.3, subgroups are made full by an extension
        bool is_group_too_small;
        bool shuffles;
    } cases[] = {{3, false, true}, {3, true, false}, {1, false, true}, {0, false, false}};
    for (int i = 0; i < OC_COUNT(cases); i++) {
        claimed_version = VK_MAKE_API_VERSION(0, 1, cases[i].minor, 0);
        full_pipelines = 0;
        oc_device *device = open_test_device("vulkan");
        if (cases[i].is_group_too_small)
            device->features.subgroup_threads = 64;
        oc_error error = {0};
        oc_plan *plan = oc_plan_create_advised(device, graph, &(oc_plan_params){.strict = true},
                                               (plan_advice){.choose = choose_32_slices}, &error);
        assert_ok(error.status, error);
        const oc_step_info *step = oc_plan_step(plan, oc_plan_describe(plan)->steps - 1);
        assert_int_equal(full_pipelines > 0, cases[i].shuffles);
        assert_int_equal(has_built_in(step, SpvBuiltInSubgroupId), cases[i].shuffles);
        assert_int_equal(has_built_in(step, SpvBuiltInLocalInvocationId), !cases[i].shuffles);
        oc_plan_destroy(plan);
        oc_device_close(device);
    }
    oc_graph_destroy(graph);
}

DEVICE_TEST(lavapipe_has_its_loop_limit) {
    bool is_lavapipe = strstr(f->device->info.gpu, "llvmpipe");
    assert_int_equal(f->device->info.limits.loop_iterations, is_lavapipe ? 65535 : 0);
}

#define HOOKED(body, setup)                                                                        \
    { #body, body##_test, setup, reset_hooks, "vulkan" }

int main(void) {
    const char *path = getenv("OCELLUS_VULKAN_LIBRARY");
    void *library = path ? dlopen(path, RTLD_LAZY) : NULL;
    hooks = library ? dlsym(library, "strict_vulkan") : NULL;
    if (!hooks) {
        fputs("OCELLUS_VULKAN_LIBRARY must name the strict loader, as it does under CTest\n",
              stderr);
        return 1;
    }
    const struct CMUnitTest tests[] = {
        HOOKED(a_missing_barrier_is_found, NULL),
        HOOKED(a_run_is_one_submission_and_one_wait, start_counting),
        HOOKED(buffers_share_few_allocations_and_give_them_back, start_counting),
        cmocka_unit_test_teardown(gpus_are_ranked_and_described, reset_hooks),
        cmocka_unit_test_teardown(a_bare_loader_of_version_1_0_will_do, reset_hooks),
        cmocka_unit_test(a_type_of_memory_needs_no_feature_and_a_heap_with_room),
        cmocka_unit_test_teardown(shuffles_have_full_subgroups_that_number_the_threads,
                                  reset_hooks),
        ON_DEVICE(only_the_drivers_own_binary_is_loaded, "vulkan"),
        ON_DEVICE(lavapipe_has_its_loop_limit, "vulkan"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
