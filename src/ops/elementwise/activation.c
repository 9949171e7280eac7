#include "ops/elementwise/activation.h"

#include "base/numbers.h"
#include "ops/elementwise/elementwise.h"

#include <math.h>
#include <strings.h>

enum {
    TAKES_ALPHA,
    TAKES_BETA,
    TAKES_ZERO,
    TAKES_ONE,
};

typedef struct activation_kind {
    const char *name;
    int number_count;
    float defaults[2];
    int stage_count;
    int stages[4][2]; // an operation, and what it takes
} activation_kind;

static const activation_kind kinds[] = {
    {"Relu", 0, {0}, 1, {{OP_MAXIMUM, TAKES_ZERO}}},
    {"Tanh", 0, {0}, 1, {{OP_TANH, TAKES_ZERO}}},
    {"Sigmoid", 0, {0}, 1, {{OP_SIGMOID, TAKES_ZERO}}},
    {"Softsign", 0, {0}, 1, {{OP_SOFTSIGN, TAKES_ZERO}}},
    {"Softplus", 0, {0}, 1, {{OP_SOFTPLUS, TAKES_ZERO}}},
    {"HardSwish", 0, {0}, 1, {{OP_HARD_SWISH, TAKES_ZERO}}},
    {"LeakyRelu", 1, {0.01f}, 1, {{OP_LEAKY_RELU, TAKES_ALPHA}}},
    {"ThresholdedRelu", 1, {1}, 1, {{OP_THRESHOLDED_RELU, TAKES_ALPHA}}},
    {"Elu", 1, {1}, 1, {{OP_ELU, TAKES_ALPHA}}},
    {"Clip", 2, {-INFINITY, INFINITY}, 2, {{OP_MAXIMUM, TAKES_ALPHA}, {OP_MINIMUM, TAKES_BETA}}},
    {"Affine", 2, {1, 0}, 2, {{OP_MULTIPLY, TAKES_ALPHA}, {OP_ADD, TAKES_BETA}}},
    {"ScaledTanh",
     2,
     {1, 1},
     3,
     {{OP_MULTIPLY, TAKES_BETA}, {OP_TANH, TAKES_ZERO}, {OP_MULTIPLY, TAKES_ALPHA}}},
    {"HardSigmoid",
     2,
     {0.2f, 0.5f},
     4,
     {{OP_MULTIPLY, TAKES_ALPHA},
      {OP_ADD, TAKES_BETA},
      {OP_MAXIMUM, TAKES_ZERO},
      {OP_MINIMUM, TAKES_ONE}}},
};

static float take_number(const activation_kind *kind, int index, oc_floats *list) {
    if (index >= kind->number_count || list->count == 0)
        return kind->defaults[index];
    list->count--;
    return *list->items++;
}

oc_activation oc_read_activation(oc_builder *builder, const char *name, oc_floats *alphas,
                                 oc_floats *betas) {
    for (const activation_kind *kind = kinds; kind < kinds + OC_COUNT(kinds); kind++) {
        if (!strcasecmp(kind->name, name)) {
            float alpha = take_number(kind, 0, alphas);
            return (oc_activation){kind, alpha, take_number(kind, 1, betas)};
        }
    }
    OC_NOT_SUPPORTED(builder, "the activation \"%.80s\" is not supported", name);
}

oc_view oc_activate(oc_builder *builder, oc_activation activation, oc_view view) {
    const float numbers[] = {activation.alpha, activation.beta, 0, 1};
    for (int i = 0; i < activation.kind->stage_count; i++) {
        const int *stage = activation.kind->stages[i];
        view = oc_apply_number(builder, stage[0], view, numbers[stage[1]]);
    }
    return view;
}
