// Devices and their memory, through the OpenACC runtime.
#include "device/openacc/module/queue.h"

#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    // The runtime allocates for each submission, and ends the process if it cannot.
    RESERVE_BYTES = 64 << 20
};

#ifdef OC_OFFLOADS
static const bool has_gpu_code = true;
#else
static const bool has_gpu_code = false;
#endif

static bool on_host(void) {
    return acc_get_device_type() == acc_device_host;
}

static openacc_choice select_device(openacc_choice choice) {
    acc_device_t type = acc_get_device_type();
    openacc_choice previous = {type, acc_get_device_num(type)};
    // Even for the same device, this attaches a new thread.
    acc_set_device_num(choice.number, choice.type);
    return previous;
}

// The runtime falls back to the host silently, so a region is asked where it is.
static bool regions_leave_the_host(void) {
    int elsewhere = 0;
#pragma acc parallel num_gangs(1) copyout(elsewhere)
    elsewhere = acc_on_device(acc_device_not_host);
    return elsewhere;
}

static void describe(openacc_choice choice, oc_device_info *info) {
    snprintf(info->api, sizeof info->api, "OpenACC");
    snprintf(info->driver, sizeof info->driver, "GCC %s", __VERSION__);
    info->is_gpu = regions_leave_the_host();
    if (info->is_gpu) {
        snprintf(info->gpu, sizeof info->gpu, "%s",
                 acc_get_property_string(choice.number, choice.type, acc_property_name));
        snprintf(info->driver, sizeof info->driver, "GCC %s, %s", __VERSION__,
                 acc_get_property_string(choice.number, choice.type, acc_property_driver));
    } else {
        snprintf(info->gpu, sizeof info->gpu, "the host, 1 thread: %s",
                 has_gpu_code ? "the runtime offers no NVIDIA GPU" : "built without offloading");
    }
}

// The runtime's own choice stands (ACC_DEVICE_TYPE), provided that the module has code for it.
static int open_device(int index, openacc_choice *choice, oc_device_info *info) {
    bool offloads = acc_get_device_type() == acc_device_nvidia && has_gpu_code;
    *choice = (openacc_choice){offloads ? acc_device_nvidia : acc_device_host, index};
    int count = acc_get_num_devices(choice->type);
    if (index < count) {
        openacc_choice previous = select_device(*choice);
        describe(*choice, info);
        select_device(previous);
    }
    return count;
}

// On the host, acc_malloc too ends the process when it fails.
static void *allocate(size_t bytes) {
    void *memory = NULL;
    if (on_host())
        return posix_memalign(&memory, sizeof(uint4), bytes) == 0 ? memory : NULL;
    size_t free_bytes = acc_get_property(acc_get_device_num(acc_device_nvidia), acc_device_nvidia,
                                         acc_property_free_memory);
    return free_bytes > RESERVE_BYTES && bytes <= free_bytes - RESERVE_BYTES ? acc_malloc(bytes)
                                                                             : NULL;
}

static void wait_for_queue(void) {
    acc_wait(OPENACC_QUEUE);
}

static void release(void *memory) {
    wait_for_queue();
    (on_host() ? free : acc_free)(memory);
}

static void write_memory(void *memory, const void *data, size_t bytes) {
    wait_for_queue();
    acc_memcpy_to_device(memory, (void *)data, bytes);
}

static void read_memory(void *memory, void *data, size_t bytes) {
    wait_for_queue();
    acc_memcpy_from_device(data, memory, bytes);
}

const openacc_module oc_openacc_module = {
    .sources = &oc_kernel_sources,
    .open = open_device,
    .select = select_device,
    .allocate = allocate,
    .submit = oc_queue_jobs,
    .release = release,
    .write = write_memory,
    .read = read_memory,
    .wait = wait_for_queue,
};
