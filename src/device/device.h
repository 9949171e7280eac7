// The device layer as plans use it. It rejects whatever oversteps the device's limits. What is
// created here belongs to the scope, which must be released between enter and leave.
#pragma once

#include "device/backend.h"

// The names of the devices that may be GPUs, in order of preference; null past the last one.
const char *oc_gpu_kind(int index);

// Each is balanced by oc_device_close.
oc_device *oc_device_retain(oc_device *device);

// Takes the device's lock, even if it fails; oc_device_leave must always follow. Calls may nest.
// Everything below needs it.
oc_status oc_device_enter(oc_device *device, oc_error *error);
void oc_device_leave(oc_device *device);
// oc_try between those two.
oc_status oc_device_try(oc_device *device, oc_scope *scope, void (*body)(void *context),
                        void *context, oc_error *error);

// Throws if the device cannot hold it, as creating it would.
void oc_memory_check_shape(oc_scope *scope, const oc_device *device, oc_memory_shape shape);
oc_memory *oc_memory_create(oc_scope *scope, oc_device *device, oc_memory_shape shape,
                            oc_memory_use use);
oc_status oc_memory_write(oc_memory *memory, const void *data, size_t bytes, oc_error *error);
oc_status oc_memory_read(oc_memory *memory, void *data, size_t bytes, oc_error *error);

// Copies the call and numbers its bindings.
oc_program *oc_program_reserve(oc_scope *scope, oc_device *device, const oc_kernel_call *call);
// To the device's language, on all its threads.
void oc_programs_compile(oc_scope *scope, oc_device *device, oc_program *const *programs,
                         int count);
// Both, for one.
oc_program *oc_program_create(oc_scope *scope, oc_device *device, const oc_kernel_call *call);
// Before building: looks for the driver's own form of the program in the cache.
void oc_program_fetch(oc_scope *scope, oc_program *program);
// Puts that form there, unless it came from there.
void oc_program_store(oc_scope *scope, oc_program *program);
// Afterwards a program may be used if its status is OC_OK. One that oversteps a limit, the
// device's or its own, has OC_UNSUPPORTED; if its work-group was too large, `thread_limit` is set.
void oc_programs_build(oc_scope *scope, oc_device *device, oc_program *const *programs, int count);

// Copies the list, and works out which dispatches wait.
oc_commands *oc_commands_record(oc_scope *scope, oc_device *device, const oc_dispatch *dispatches,
                                int count);
oc_status oc_commands_submit(oc_commands *commands, oc_error *error);
oc_status oc_device_wait(oc_device *device, oc_error *error);
