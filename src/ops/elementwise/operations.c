// What the host knows about the table of operations.
#include "base/numbers.h"
#include "kernel/sources.h"
#include "ops/elementwise/elementwise.h"

#include <string.h>

// For floats, for signed integers, and for uint32.
static const int counterparts[][3] = {
    {OP_ADD, OP_INT_ADD, OP_INT_ADD},
    {OP_SUBTRACT, OP_INT_SUBTRACT, OP_INT_SUBTRACT},
    {OP_MULTIPLY, OP_INT_MULTIPLY, OP_INT_MULTIPLY},
    {OP_DIVIDE, OP_INT_DIVIDE, OP_UINT_DIVIDE},
    {OP_MINIMUM, OP_INT_MINIMUM, OP_UINT_MINIMUM},
    {OP_MAXIMUM, OP_INT_MAXIMUM, OP_UINT_MAXIMUM},
    {OP_MINIMUM_OR_NAN, OP_INT_MINIMUM, OP_UINT_MINIMUM},
    {OP_MAXIMUM_OR_NAN, OP_INT_MAXIMUM, OP_UINT_MAXIMUM},
    {OP_REMAINDER, OP_INT_REMAINDER, OP_UINT_REMAINDER},
    {OP_MODULO, OP_INT_MODULO, OP_UINT_REMAINDER},
    {OP_POWER, OP_INT_POWER, OP_INT_POWER},
    {OP_ABSOLUTE, OP_INT_ABSOLUTE, OP_UINT_MAXIMUM},
    {OP_NEGATE, OP_INT_NEGATE, OP_INT_NEGATE},
    {OP_SIGN, OP_INT_SIGN, OP_INT_IS_NONZERO},
    {OP_IS_NONZERO, OP_INT_IS_NONZERO, OP_INT_IS_NONZERO},
    {OP_EQUAL, OP_INT_EQUAL, OP_INT_EQUAL},
    {OP_LESS, OP_INT_LESS, OP_UINT_LESS},
    {OP_LESS_OR_EQUAL, OP_INT_LESS_OR_EQUAL, OP_UINT_LESS_OR_EQUAL},
};

int oc_operation_for(int operation, oc_type type) {
    for (int i = 0; !oc_is_float(type) && i < OC_COUNT(counterparts); i++)
        if (operation == counterparts[i][0] || operation == counterparts[i][1])
            return counterparts[i][type == OC_UINT32 ? 2 : 1];
    return operation;
}

int oc_checked_operation(int operation, oc_type type) {
    bool only_selects = operation == OP_KEEP_IF || operation == OP_KEEP_UNLESS;
    return oc_operation_for(operation, type) +
           (oc_is_wide(type) && !only_selects ? WIDE_OPERATION : 0);
}

oc_response oc_response_of(int operation) {
    switch (operation) {
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
    case OP_MINIMUM:
    case OP_MAXIMUM:
    case OP_LEAKY_RELU:
    case OP_HARD_SWISH:
    case OP_SIGMOID:
    case OP_SWISH:
        return OC_GENTLE;
    case OP_DIVIDE:
    case OP_RECIPROCAL:
    case OP_EXP:
    case OP_LOG:
    case OP_EXP_MINUS_ONE:
    case OP_LOG_OF_ONE_PLUS:
    case OP_SQRT:
        return OC_MAY_MAGNIFY;
    default:
        return OC_MAY_JUMP;
    }
}

// From the enum's own text, which the library carries for the kernel compiler.
const char *oc_operation_name(oc_scope *scope, int operation) {
    static const char start[] = "\nOP_";
    const char *line = oc_kernel_text("kernel/operation_codes.kernel.h");
    for (int i = 0; i <= operation % WIDE_OPERATION; i++)
        line = strstr(line, start) + strlen(start);
    char *name = oc_format(scope, "%.*s", (int)strcspn(line, ","), line);
    for (char *letter = name; *letter; letter++)
        *letter += *letter >= 'A' && *letter <= 'Z' ? 'a' - 'A' : 0;
    return name;
}
