// Tunings: the variants that measuring found best, as text for files and for the cache.
//
//     ocellus tuning 1
//     device vulkan NVIDIA H100 80GB HBM3
//     conv 1x64x3136w 1x64x3136w 1x64x576w 9x16: tile 4x2, group 16x1, split 8
//     pool 1x64x3136w 1x64x12544w 1x9: tile 1x1, group 32x4, textures
//
// A line names a step by its kernel, its tensors and its work, so it serves any model that has such
// a step. It is advice: a variant that the device or the release does not offer is passed over.
#pragma once

#include "base/map.h"
#include "device/device.h"
#include "ops/step.h"

typedef struct oc_tuned_step {
    const char *signature;
    kernel_variant variant;
    bool wants_textures;
} oc_tuned_step;

typedef struct oc_tunings {
    OC_LIST(oc_tuned_step *) steps;
    oc_map by_signature;
} oc_tunings;

const char *oc_step_signature(oc_scope *scope, const oc_step *step);
const char *oc_variant_text(oc_scope *scope, kernel_variant variant);

// Null if there is none.
const oc_tuned_step *oc_find_tuning(const oc_tunings *tunings, const char *signature);
void oc_set_tuning(oc_scope *scope, oc_tunings *tunings, oc_tuned_step step);

// Adds the lines for that device, over those that are there. Throws OC_INVALID for bad text.
void oc_read_tunings(oc_scope *scope, oc_tunings *tunings, const oc_device *device,
                     const char *text);
const char *oc_tunings_text(oc_scope *scope, const oc_tunings *tunings, const oc_device *device);

void oc_recall_tunings(oc_scope *scope, oc_tunings *tunings, const oc_device *device);
// Adds them to those in the cache.
void oc_remember_tunings(oc_scope *scope, const char *text, oc_device *device);
// Their text, or null.
const char *oc_cached_tunings(oc_scope *scope, const oc_cache *cache);
