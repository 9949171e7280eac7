// The Vulkan back end: one instance, one queue and one fence a device. Frames (ports.c) aside,
// at most one submission is in flight. Whatever touches memory or destroys an object first waits.
#pragma once

#include "device/backend.h"
#include "device/vulkan/allocator.h"

#include <ocellus/interop.h>

extern const struct oc_interop oc_vulkan_interop;

struct vulkan_device {
    oc_device base;
    vulkan_api api;
    VkInstance instance;
    VkPhysicalDevice gpu;
    VkDevice handle;
    uint32_t queue_family;
    uint32_t foreign_family; // that owns shared buffers between uses
    VkExternalMemoryFeatureFlags dma_buf_features;
    VkQueue queue;
    VkFence fence;
    bool is_busy;            // the fence has been submitted, and not waited for
    bool has_frames_running; // perhaps; the fence does not cover them
    VkResult failure;        // of work on the queue; nothing runs after one
    VkPipelineCacheHeaderVersionOne cache_header; // what this driver's binaries begin with

    VkPhysicalDeviceMemoryProperties memory;
    VkDeviceSize atom_bytes; // no two buffers share a piece of this size
    bool is_unified;         // the GPU works in the host's memory, so every buffer is mapped
    vulkan_pool pools[VULKAN_POOL_COUNT];
    // For buffers with no mapping and no mirror; made when first needed.
    vulkan_buffer transfer;
    VkCommandPool transfer_pool;
    VkCommandBuffer transfer_commands;
};

typedef struct vulkan_memory {
    oc_memory base;
    vulkan_buffer buffer;
    // An input or output that is not mapped has a copy on the host. A list that writes the buffer
    // ends by updating it, so when the device is idle the mirror is never out of date.
    vulkan_buffer mirror;
    bool mirror_is_newer;
    bool mirror_is_older; // but a frame brings an input in past it
} vulkan_memory;

typedef struct vulkan_program {
    oc_program base;
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    VkPipelineCache cache; // of this pipeline alone, until that is saved
} vulkan_program;

typedef struct vulkan_mirrored {
    vulkan_memory *memory;
    bool is_written;
    VkCommandBuffer upload; // goes before the first job if the mirror is newer
} vulkan_mirrored;

typedef struct vulkan_commands {
    oc_commands base;
    oc_scope scope;
    VkDescriptorPool descriptor_pool;
    VkCommandPool command_pool;
    OC_LIST(VkCommandBuffer) jobs;
    OC_LIST(vulkan_mirrored *) mirrored; // each that the list binds
    VkCommandBuffer *batch;              // room for all uploads and a job
} vulkan_commands;

// A dma-buf is only copied from and to.
#define DMA_BUF_USAGE (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)

// ---- search.c

typedef struct vulkan_extensions {
    VkExtensionProperties *items;
    uint32_t count;
} vulkan_extensions;

typedef struct vulkan_gpu {
    VkPhysicalDevice handle;
    VkPhysicalDeviceProperties properties;
    uint32_t version; // the lower of its own and the instance's
    vulkan_extensions offered;
    PFN_vkGetPhysicalDeviceProperties2 get_properties; // or null
    uint32_t queue_family;
    const char *enabled[8]; // the extensions for a new device
    uint32_t enabled_count;
    bool has_dma_buf;
    bool has_foreign_family;
    VkExternalMemoryFeatureFlags dma_buf_features;
    oc_device_info info;
    matrix_unit matrix;
    device_features features;
} vulkan_gpu;

#define NOT_IN_CORE UINT32_MAX

// Whether the GPU has what Vulkan has from that version on, and before it by that extension.
bool oc_vulkan_offers(const vulkan_gpu *gpu, uint32_t version, const char *extension);
// Fills in the structure of properties of such a part, or leaves it alone if the GPU lacks that.
void oc_vulkan_ask(const vulkan_gpu *gpu, uint32_t version, const char *extension, void *answer);

// Creates the device's instance, and finds GPU number `index`. Sets `*count` before it throws.
vulkan_gpu oc_vulkan_find_gpu(oc_scope *scope, vulkan_device *device, int index, int *count);
// Takes the caller's instance instead, and describes the caller's GPU.
vulkan_gpu oc_vulkan_adopt_gpu(oc_scope *scope, vulkan_device *device,
                               const oc_vulkan_handles *lent);

// ---- features.c, matrices.c

typedef struct vulkan_features {
    VkPhysicalDeviceSubgroupSizeControlFeatures subgroups;
    VkPhysicalDeviceShaderIntegerDotProductFeatures dots;
    VkPhysicalDeviceShaderFloat16Int8Features halves;
    VkPhysicalDeviceVulkanMemoryModelFeatures model;
    // VK_KHR_cooperative_matrix is newer than the oldest headers that Ocellus builds with.
    struct {
        VkStructureType type;
        void *next;
        VkBool32 has_matrices;
        VkBool32 is_robust;
    } matrices;
} vulkan_features;

// Sets the GPU's `features` and `matrix`, and adds the extensions that those need.
void oc_vulkan_find_features(oc_scope *scope, const vulkan_device *device, vulkan_gpu *gpu);
// The chain for a new device, which lies in `all`; null if it needs none.
void *oc_vulkan_request_features(const vulkan_gpu *gpu, vulkan_features *all);
// All zero if the GPU has no shape that kernels can use.
matrix_unit oc_vulkan_choose_matrices(oc_scope *scope, const vulkan_device *device,
                                      VkPhysicalDevice gpu, int subgroup_threads);

// ---- queue.c

oc_status oc_vulkan_create_command_pool(vulkan_device *device, VkCommandPoolCreateFlags flags,
                                        VkCommandPool *pool, oc_error *error);
oc_status oc_vulkan_allocate_commands(vulkan_device *device, VkCommandPool pool,
                                      VkCommandBuffer *commands, oc_error *error);
oc_status oc_vulkan_begin(vulkan_device *device, VkCommandBuffer commands, oc_error *error);
// Later work in the stages `after` waits for earlier work in `before`, and sees what that wrote.
void oc_vulkan_barrier(vulkan_device *device, VkCommandBuffer commands, VkPipelineStageFlags before,
                       VkPipelineStageFlags after);
// Hands one job to the queue. The device must have been idle before the first of a submission.
oc_status oc_vulkan_enqueue(vulkan_device *device, const VkCommandBuffer *buffers, int count,
                            bool is_last, oc_error *error);
VkResult oc_vulkan_wait_for_fence(const vulkan_device *device, VkFence fence);
oc_status oc_vulkan_wait(oc_device *base, oc_error *error);

// ---- memory.c

oc_status oc_vulkan_create_memory(oc_memory *base, oc_error *error);
void oc_vulkan_destroy_memory(oc_memory *base);
oc_status oc_vulkan_write_memory(oc_memory *base, const void *data, size_t bytes, oc_error *error);
oc_status oc_vulkan_read_memory(oc_memory *base, void *data, size_t bytes, oc_error *error);
void oc_vulkan_destroy_transfer(vulkan_device *device);

// ---- program.c

void oc_vulkan_build_programs(oc_device *device, oc_program *const *programs, int count);
void oc_vulkan_destroy_program(oc_program *base);
oc_blob oc_vulkan_save_program(oc_scope *scope, oc_program *base);

// ---- commands.c

oc_status oc_vulkan_record(oc_commands *base, oc_error *error);
void oc_vulkan_destroy_commands(oc_commands *base);
oc_status oc_vulkan_submit(oc_commands *base, oc_error *error);
