// The reference device: the kernels as the host compiler built them, on all threads.
#include "device/host/host.h"

#include "base/numbers.h"
#include "device/driver.h"
#include "simd/sets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    CHUNKS_A_THREAD = 16,
    CACHE_LINE = 64,
    LARGE_PAGE = 2 << 20,
    BLOCK_TILES = 16
};

typedef struct host_commands {
    oc_commands base;
    oc_scope scope;
    oc_kernel_call **calls;
} host_commands;

typedef struct block_range {
    const oc_kernel_call *call;
    int first;
} block_range;

kernel_variant oc_host_variant(tensor_layout layout, int tile_pixels, int tile_groups) {
    int64_t pixels = (int64_t)layout.outer * layout.inner;
    kernel_variant variant = {.tile_pixels = (int)oc_min(tile_pixels, pixels),
                              .tile_groups =
                                  (int)oc_min(tile_groups, oc_divide_up(layout.channels, 4)),
                              .slices = 1,
                              .unroll = 1};
    // One thread across keeps a tile's pixels next to each other.
    variant.pixel_threads = variant.tile_pixels > 1 ? 1 : (int)oc_min(pixels, BLOCK_TILES);
    variant.group_threads = BLOCK_TILES / variant.pixel_threads;
    return variant;
}

static void run_chunk(void *context, size_t start, size_t count) {
    const block_range *range = context;
    oc_run_blocks(range->call, range->first + (int)start, (int)count);
}

void oc_host_run(pthreadpool_t threads, const oc_kernel_call *call, int first_block, int count) {
    int64_t chunks = (int64_t)pthreadpool_get_threads_count(threads) * CHUNKS_A_THREAD;
    pthreadpool_parallelize_1d_tile_1d(threads, run_chunk, &(block_range){call, first_block}, count,
                                       oc_max(count / chunks, 1), 0);
}

oc_status oc_host_open(oc_device *device, int index, int *count, oc_error *error) {
    *count = 1;
    if (index > 0)
        return oc_fail_device_number(*count, error);
    oc_device_info *info = &device->info;
    info->compute_units = (int)pthreadpool_get_threads_count(device->threads);
    snprintf(info->api, sizeof info->api, "C");
    snprintf(info->gpu, sizeof info->gpu, "CPU, %d thread%s", info->compute_units,
             info->compute_units == 1 ? "" : "s");
    snprintf(info->driver, sizeof info->driver, "Ocellus %s", oc_version());
    return OC_OK;
}

static oc_status open_reference(oc_device *device, int index, int *count, oc_error *error) {
    device->cpu_set = OC_NO_SET; // so that it can judge the micro-kernels, even those that pack
    return oc_host_open(device, index, count, error);
}

void oc_host_close(oc_device *device) {
    (void)device;
}

// The system aligns a mapping of whole large pages.
static size_t mapped_bytes(const oc_memory *memory) {
    return (memory->shape.bytes - 1) / LARGE_PAGE * LARGE_PAGE + LARGE_PAGE;
}

oc_status oc_host_create_memory(oc_memory *memory, oc_error *error) {
    void **bytes = &((oc_host_memory *)memory)->bytes;
    size_t size = memory->shape.bytes;
    if (size < LARGE_PAGE) {
        *bytes = aligned_alloc(CACHE_LINE, oc_round_up((int64_t)size, CACHE_LINE));
    } else {
        // Large pages spare faults and misses. Aligning to them in the heap would leave holes.
        void *mapped = mmap(NULL, mapped_bytes(memory), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        *bytes = mapped == MAP_FAILED ? NULL : mapped;
        if (*bytes)
            madvise(mapped, size / LARGE_PAGE * LARGE_PAGE, MADV_HUGEPAGE);
    }
    ((oc_host_memory *)memory)->own = *bytes;
    return *bytes ? OC_OK : oc_fail(error, OC_OUT_OF_MEMORY, "out of memory for %zu bytes", size);
}

void oc_host_destroy_memory(oc_memory *memory) {
    void *bytes = ((oc_host_memory *)memory)->own;
    if (bytes && memory->shape.bytes >= LARGE_PAGE)
        munmap(bytes, mapped_bytes(memory));
    else
        free(bytes);
}

bool oc_host_lend(oc_memory *memory, const void *bytes) {
    oc_host_memory *host = (oc_host_memory *)memory;
    if (!memory || !memory->device->backend->has_micro_kernels)
        return false;
    bool moves = bytes && !host->is_pinned && (uintptr_t)bytes % sizeof(uint32_t) == 0;
    host->bytes = moves ? (void *)bytes : host->own;
    return moves;
}

void *oc_host_bytes(const oc_memory *memory) {
    bool is_on_host = memory && memory->device->backend->language == OC_LANGUAGE_HOST;
    return is_on_host ? ((const oc_host_memory *)memory)->bytes : NULL;
}

oc_status oc_host_write_memory(oc_memory *memory, const void *data, size_t bytes, oc_error *error) {
    (void)error;
    oc_host_lend(memory, NULL);
    if (data != ((oc_host_memory *)memory)->bytes)
        memcpy(((oc_host_memory *)memory)->bytes, data, bytes);
    return OC_OK;
}

oc_status oc_host_read_memory(oc_memory *memory, void *data, size_t bytes, oc_error *error) {
    (void)error;
    if (data != ((oc_host_memory *)memory)->bytes)
        memcpy(data, ((oc_host_memory *)memory)->bytes, bytes);
    return OC_OK;
}

void oc_host_build_programs(oc_device *device, oc_program *const *programs, int count) {
    (void)device;
    for (int i = 0; i < count; i++)
        if (programs[i]->call.launch.variant.slices > 1)
            oc_program_fail(programs[i], OC_UNSUPPORTED, "the host runs no cooperative kernel");
}

void oc_host_destroy_program(oc_program *program) {
    (void)program;
}

oc_kernel_call *oc_host_bind(oc_scope *scope, const oc_dispatch *dispatch) {
    oc_kernel_call *call = oc_copy(scope, &dispatch->program->call, sizeof *call);
    call->params = oc_copy(scope, call->params, call->params_bytes);
    for (int slot = 0; slot < oc_call_binding_count(call); slot++)
        oc_call_binding(call, slot)->memory.address =
            ((oc_host_memory *)dispatch->bindings[slot])->bytes;
    return call;
}

static void bind_addresses(void *context) {
    host_commands *commands = context;
    commands->calls = OC_NEW(&commands->scope, oc_kernel_call *, commands->base.count);
    for (int i = 0; i < commands->base.count; i++)
        commands->calls[i] = oc_host_bind(&commands->scope, &commands->base.dispatches[i]);
}

static oc_status record(oc_commands *commands, oc_error *error) {
    return oc_try(&((host_commands *)commands)->scope, bind_addresses, commands, error);
}

static void destroy_commands(oc_commands *commands) {
    oc_scope_release(&((host_commands *)commands)->scope);
}

static oc_status submit(oc_commands *commands, oc_error *error) {
    (void)error;
    for (int i = 0; i < commands->count; i++)
        oc_host_run(commands->device->threads, ((host_commands *)commands)->calls[i],
                    commands->dispatches[i].first_block, commands->dispatches[i].block_count);
    return OC_OK;
}

oc_status oc_host_wait(oc_device *device, oc_error *error) {
    (void)device;
    (void)error;
    return OC_OK;
}

const oc_backend oc_reference_backend = {
    .name = "reference",
    .commands_bytes = sizeof(host_commands),
    .open = open_reference,
    .record = record,
    .destroy_commands = destroy_commands,
    .submit = submit,
    OC_HOST_ENTRIES,
};
