#pragma once

#include "device/backend.h"

extern const oc_backend oc_reference_backend;

// How the host deals out tiles of at most that size.
kernel_variant oc_host_variant(tensor_layout layout, int tile_pixels, int tile_groups);

// Runs some blocks of a call whose bindings hold addresses.
void oc_host_run(pthreadpool_t threads, const oc_kernel_call *call, int first_block, int count);

// ---- What the reference and cpu devices share

typedef struct oc_host_memory {
    oc_memory base;
    void *bytes; // its own, or those that it has borrowed
    void *own;
    bool is_pinned; // a recorded job holds its address
} oc_host_memory;

// Makes an input's or an output's memory the caller's, which has room for all of it, until the next
// write or loan; null ends that. False if it cannot be moved, or is not the host's.
bool oc_host_lend(oc_memory *memory, const void *bytes);

// Where the contents lie; null for no memory, and for a GPU's.
void *oc_host_bytes(const oc_memory *memory);

// A copy of the dispatch's call, with addresses.
oc_kernel_call *oc_host_bind(oc_scope *scope, const oc_dispatch *dispatch);

oc_status oc_host_open(oc_device *device, int index, int *count, oc_error *error);
void oc_host_close(oc_device *device);
oc_status oc_host_create_memory(oc_memory *memory, oc_error *error);
void oc_host_destroy_memory(oc_memory *memory);
oc_status oc_host_write_memory(oc_memory *memory, const void *data, size_t bytes, oc_error *error);
oc_status oc_host_read_memory(oc_memory *memory, void *data, size_t bytes, oc_error *error);
void oc_host_build_programs(oc_device *device, oc_program *const *programs, int count);
void oc_host_destroy_program(oc_program *program);
oc_status oc_host_wait(oc_device *device, oc_error *error);

#define OC_HOST_ENTRIES                                                                            \
    .language = OC_LANGUAGE_HOST, .device_bytes = sizeof(oc_device),                               \
    .memory_bytes = sizeof(oc_host_memory), .program_bytes = sizeof(oc_program),                   \
    .close = oc_host_close, .create_memory = oc_host_create_memory,                                \
    .destroy_memory = oc_host_destroy_memory, .write_memory = oc_host_write_memory,                \
    .read_memory = oc_host_read_memory, .build_programs = oc_host_build_programs,                  \
    .destroy_program = oc_host_destroy_program, .wait = oc_host_wait
