// The OpenCL back end: one context and one in-order queue a device.
#pragma once

#include "device/interop.h"
#include "device/opencl/api.h"

extern const oc_interop oc_opencl_interop;

enum {
    OPENCL_WATCHED_EVENTS = 256
};

typedef struct opencl_device {
    oc_device base;
    opencl_api api;
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    cl_command_queue side_queue; // for frames' transfers; made with the first
    cl_kernel row_copier;        // for foreign buffers; made with the first
    bool imports_dma_bufs;
    bool builds_in_batches;
    uint64_t waits; // how often the queue has been drained
    // Some drivers report a failure only on the command's event. The next wait looks at these.
    cl_event watched[OPENCL_WATCHED_EVENTS];
    int watched_count;
} opencl_device;

// Host memory that a GPU across a bus copies without the CPU, several times as fast as any other.
typedef struct opencl_pinned {
    cl_mem buffer;
    void *mapped;
} opencl_pinned;

typedef struct opencl_memory {
    oc_memory base;
    cl_mem buffer;
    opencl_pinned staging; // which inputs and outputs pass through
    uint64_t busy_until;   // the queue uses it until the device's waits reach this
    bool fetched;          // it holds the contents, or will once it is not busy
} opencl_memory;

typedef struct opencl_batch_member {
    uint64_t key;    // of the batch's binary in the cache
    uint64_t number; // from 1; it ends the kernel's name
} opencl_batch_member;

typedef struct opencl_program {
    oc_program base;
    cl_program handle;
    opencl_batch_member batch; // all zero if it was built alone
} opencl_program;

typedef struct opencl_commands {
    oc_commands base;
    cl_kernel *kernels; // one a dispatch, with its arguments set
} opencl_commands;

// Followed by a zero byte.
const void *oc_opencl_property(oc_scope *scope, const opencl_api *api, cl_device_id id,
                               cl_device_info name);

oc_status oc_opencl_create_buffer(const opencl_device *device, cl_mem_flags flags, size_t bytes,
                                  cl_mem *buffer, oc_error *error);
// For copies on that queue. Unpinning must follow, even if this fails.
oc_status oc_opencl_pin(const opencl_device *device, cl_command_queue queue, size_t bytes,
                        opencl_pinned *pinned, oc_error *error);
void oc_opencl_unpin(const opencl_device *device, cl_command_queue queue, opencl_pinned pinned);

oc_status oc_opencl_create_memory(oc_memory *base, oc_error *error);
void oc_opencl_destroy_memory(oc_memory *base);
oc_status oc_opencl_write_memory(oc_memory *base, const void *data, size_t bytes, oc_error *error);
oc_status oc_opencl_read_memory(oc_memory *base, void *data, size_t bytes, oc_error *error);
// Starts copying an output to the host.
oc_status oc_opencl_fetch(oc_memory *base, oc_error *error);

oc_status oc_opencl_create_texture(oc_memory *base, oc_error *error);
oc_status oc_opencl_copy_texture(oc_memory *base, void *data, size_t bytes, bool writes,
                                 oc_error *error);

// Sets `handle` also if the text does not build. The caller releases it.
oc_status oc_opencl_compile(const opencl_device *device, const char *text, cl_program *handle,
                            oc_error *error);
// A built program, or null.
cl_program oc_opencl_load_binary(const opencl_device *device, oc_blob binary);
// Gives a handle to each of the programs that it can load or build as part of a batch.
void oc_opencl_build_batches(opencl_device *device, oc_program *const *programs, int count);
// What the program should store in place of its batch's binary.
oc_blob oc_opencl_save_member(oc_scope *scope, opencl_program *program);
oc_blob oc_opencl_binary_of(oc_scope *scope, const opencl_program *program);
void oc_opencl_build_programs(oc_device *device, oc_program *const *programs, int count);
oc_blob oc_opencl_save_program(oc_scope *scope, oc_program *base);
oc_source_build oc_opencl_try_source(oc_scope *scope, oc_device *base, oc_source_kind kind,
                                     const char *text);
void oc_opencl_destroy_program(oc_program *base);
// The caller releases the kernel.
oc_status oc_opencl_create_kernel(const oc_program *base, cl_kernel *kernel, oc_error *error);

oc_status oc_opencl_record(oc_commands *base, oc_error *error);
void oc_opencl_destroy_commands(oc_commands *base);
oc_status oc_opencl_submit(oc_commands *base, oc_error *error);
oc_status oc_opencl_wait(oc_device *base, oc_error *error);
// Takes over an event, whose outcome a later wait reports.
oc_status oc_opencl_watch(opencl_device *device, cl_event event, oc_error *error);
// Lets go of the watched events that are over. Returns the code of the first that failed.
cl_int oc_opencl_take_outcomes(opencl_device *device);
// Above CL_COMPLETE until it is over, and negative if it has failed.
cl_int oc_opencl_outcome_of(const opencl_device *device, cl_event event);

oc_status oc_opencl_import(oc_import *import, const oc_dma_buf_params *params, oc_error *error);
void oc_opencl_destroy_import(oc_import *import);
// For a port whose resource is foreign.
oc_status oc_opencl_prepare_foreign(const oc_port *port, oc_error *error);
oc_status oc_opencl_copy_foreign(const oc_port *port, cl_mem from, cl_mem to, const oc_strip *strip,
                                 oc_error *error);
