// MICRO_KERNELS is the `prepare_job` of the file whose name is OC_KERNEL_NAME.micro.c.
#pragma once

#include "kernel/call.h"
#include "kernel/cpu_sets.h"

#define DECLARE_FOR_SET(set, is_present)                                                           \
    struct oc_job *prepare_##set(const struct oc_job_request *request) __asm__(                    \
        "oc_prepare_" OC_KERNEL_NAME "_" #set);
#define LIST_FOR_SET(set, is_present) prepare_##set,
OC_EACH_SET(DECLARE_FOR_SET)
#define MICRO_KERNELS                                                                              \
    ((struct oc_job *(*const[])(const struct oc_job_request *)){OC_EACH_SET(LIST_FOR_SET)})
