// Several programs built as one. NVIDIA's driver compiles one text at a time, and spends 40 ms on
// each before it reads a line. Whatever fails here is then built alone, which names the fault.
#include "base/hash.h"
#include "base/map.h"
#include "device/opencl/opencl.h"

#include <string.h>

typedef struct batching {
    oc_scope scope;
    opencl_device *device;
    oc_program *const *programs;
    int count;
    oc_map loaded; // a batch's key -> its handle
} batching;

typedef struct held_handle {
    const opencl_api *api;
    cl_program handle;
} held_handle;

static void release_handle(void *resource) {
    const held_handle *held = resource;
    if (held->handle)
        held->api->clReleaseProgram(held->handle);
}

static held_handle *hold_handle(batching *job) {
    held_handle *held = OC_NEW(&job->scope, held_handle, 1);
    held->api = &job->device->api;
    oc_defer(&job->scope, release_handle, held);
    return held;
}

static void join_batch(const held_handle *held, oc_program *program, opencl_batch_member member) {
    if (!held->handle || held->api->clRetainProgram(held->handle) != CL_SUCCESS)
        return;
    ((opencl_program *)program)->handle = held->handle;
    ((opencl_program *)program)->batch = member;
}

static void load_member(batching *job, oc_program *program) {
    opencl_batch_member member;
    memcpy(&member, program->binary.data, sizeof member);
    void **place = oc_map_place(&job->scope, &job->loaded, &member.key, sizeof member.key);
    if (!*place) {
        held_handle *held = *place = hold_handle(job);
        held->handle = oc_opencl_load_binary(
            job->device, oc_cache_get(&job->scope, &job->device->base.cache, member.key));
    }
    join_batch(*place, program, member);
    program->is_from_binary = ((opencl_program *)program)->handle != NULL;
}

static void build_batches(void *context) {
    batching *job = context;
    const opencl_device *device = job->device;
    OC_LIST(oc_program *) members = {0};
    oc_text text = {0};
    for (int i = 0; i < job->count; i++) {
        oc_program *program = job->programs[i];
        if (program->binary.bytes == sizeof(opencl_batch_member))
            load_member(job, program);
        if (program->is_from_binary || program->binary.bytes > sizeof(opencl_batch_member))
            continue;
        OC_PUSH(&job->scope, members, program);
        oc_append(&job->scope, &text, "#define run run%d\n%s#undef run\n", members.count,
                  program->shader.code);
    }
    if (members.count < 2)
        return;
    held_handle *held = hold_handle(job);
    if (oc_opencl_compile(device, text.chars, &held->handle, NULL) != OC_OK)
        return;
    uint64_t key = oc_hash(0, text.chars, text.length);
    for (int i = 0; i < members.count; i++)
        join_batch(held, members.items[i], (opencl_batch_member){key, i + 1});
}

void oc_opencl_build_batches(opencl_device *device, oc_program *const *programs, int count) {
    batching job = {.device = device, .programs = programs, .count = count};
    oc_try(&job.scope, build_batches, &job, NULL);
    oc_scope_release(&job.scope);
}

oc_blob oc_opencl_save_member(oc_scope *scope, opencl_program *program) {
    oc_cache *cache = &program->base.device->cache;
    // The first replaces a binary that the driver has refused.
    if (program->batch.number == 1 || !oc_cache_has(cache, program->batch.key)) {
        oc_blob binary = oc_opencl_binary_of(scope, program);
        if (binary.bytes == 0)
            return binary;
        oc_cache_put(cache, program->batch.key, binary);
    }
    return (oc_blob){&program->batch, sizeof program->batch};
}
