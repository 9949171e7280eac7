// Workloads inside an application's context or queue, on its textures, buffers and dma-bufs.
#pragma once

#include "soak/workloads.h"

// Calls `body` in an application on that device, which has made what the workloads bind.
void within_application(const char *device, void (*body)(const void *), const void *context);

workload lent_resources; // each kind that the device takes, with frames in flight
workload imports;        // a dma-buf, on a device with a context of its own
