// What the lowering of filters shares.
#pragma once

#include "ops/filter/filter.kernel.h"
#include "ops/vision/vision.h"

#include <ocellus/filters.h>

static inline image_size oc_image_size_of(oc_view image) {
    return (image_size){image.shape.size[1], image.shape.size[0], image.shape.size[2]};
}

// The largest value of an integer image.
static inline uint32_t oc_top_level(oc_type type) {
    return type == OC_UINT8 ? UINT8_MAX : UINT16_MAX;
}

// Throws unless a parameter is in its range.
static inline void oc_check_range(const oc_composing *node, const char *what, double value,
                                  double lowest, double highest) {
    if (!(value >= lowest && value <= highest))
        oc_throw(node->scope, OC_INVALID, "its %s is %.9g, and must be from %.9g to %.9g", what,
                 value, lowest, highest);
}

// Defines oc_then_NAME. The operator's row has one setting.
#define OC_FILTER(name, title, params_type, lower, describe, intake, setting)                      \
    oc_stage oc_then_##name(oc_stage image, const params_type *params) {                           \
        static const oc_vision_operator chosen = {                                                 \
            {"ocellus." title, lower, {setting}}, sizeof *params, describe, intake};               \
        return oc_then(image, &chosen, params);                                                    \
    }
