// Exporters spell GELU out in five operators. Once those are one epilogue, they become one stage.
#include "kernel/operation_codes.kernel.h"
#include "passes/passes.h"

#include <fp16.h>
#include <math.h>
#include <string.h>

enum {
    SPELT_STAGES = 5
};

// A letter for each stage that GELU is spelt with: r for the division by the root of two, e for
// erf, 1 for adding one, h for halving, and x for the product with the kept value.
static char letter_of(const epilogue_stage *stage) {
    float constant = stage->operand == OPERAND_CONSTANT ? fp32_from_bits(stage->constant) : NAN;
    switch (stage->operation) {
    case OP_ERF:
        return stage->reversed ? '?' : 'e';
    case OP_ADD:
        return constant == 1 ? '1' : '?';
    case OP_DIVIDE:
        return constant == (float)M_SQRT2 && !stage->reversed ? 'r' : '?';
    case OP_MULTIPLY:
        return stage->operand == OPERAND_KEPT ? 'x'
               : constant == 0.5f             ? 'h'
               : constant == (float)M_SQRT1_2 ? 'r'
                                              : '?';
    default:
        return '?';
    }
}

static bool spells_gelu(const kernel_launch *launch, int first) {
    const epilogue_stage *stages = &launch->stages[first];
    char word[SPELT_STAGES + 1] = "";
    for (int i = 0; i < SPELT_STAGES; i++)
        word[i] = letter_of(&stages[i]);
    bool halves_first = !strcmp(word, "hre1x");
    for (int i = 1; i < SPELT_STAGES; i++)
        if (stages[i].keep != (i == 1 && halves_first ? KEEP_EXCHANGE : KEEP_SAME))
            return false;
    return (stages[0].keep == KEEP_VALUE || (stages[0].keep == KEEP_SAME && first == 0)) &&
           (halves_first || !strcmp(word, "re1xh") || !strcmp(word, "re1hx"));
}

void oc_join_gelus(oc_builder *builder) {
    for (int i = 0; i < builder->steps.count; i++) {
        kernel_launch *launch = &builder->steps.items[i]->call.launch;
        for (int first = 0; first + SPELT_STAGES <= launch->stage_count; first++) {
            if (!spells_gelu(launch, first))
                continue;
            epilogue_stage *stages = &launch->stages[first];
            stages[0] = (epilogue_stage){OP_GELU, OPERAND_CONSTANT, .keep = stages[0].keep};
            launch->stage_count -= SPELT_STAGES - 1;
            int after = launch->stage_count - first - 1;
            memmove(&stages[1], &stages[SPELT_STAGES], after * sizeof *stages);
            memset(&stages[1 + after], 0, (SPELT_STAGES - 1) * sizeof *stages); // a call is hashed
        }
    }
}
