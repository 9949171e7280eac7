// Activations that a node names in an attribute.
#pragma once

#include "ops/operator.h"

typedef struct oc_activation {
    const struct activation_kind *kind;
    float alpha;
    float beta;
} oc_activation;

// Takes the numbers that it needs from the front of the lists, which may be one list. Where they
// have run out, it has the defaults of the operator of that name.
oc_activation oc_read_activation(oc_builder *builder, const char *name, oc_floats *alphas,
                                 oc_floats *betas);
oc_view oc_activate(oc_builder *builder, oc_activation activation, oc_view view);
