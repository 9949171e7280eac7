#include "ops/guard.h"

#include "ops/counted/counted.h"
#include "ops/elementwise/elementwise.h"
#include "ops/reduce/reduce.h"

static oc_view flag_of(const oc_run_guard *guard) {
    return oc_whole(guard->flag, (oc_shape){0});
}

void oc_guard(oc_builder *builder, oc_view faults, const oc_view *counted, oc_status status,
              const char *message) {
    if (oc_count(faults.shape) == 0)
        return;
    if (counted && counted->count)
        faults = oc_apply(builder, OP_AND, faults, oc_filled_positions(builder, *counted));
    faults = oc_cast(builder, oc_without_repeats(faults), OC_INT32);
    if (oc_count(faults.shape) > 1)
        faults = oc_reduce(builder, OP_MAXIMUM, faults, (1u << faults.shape.rank) - 1);
    if (faults.storage->is_constant && !*oc_read_bits(builder, faults))
        return;
    oc_scope *scope = builder->scope;
    OC_PUSH(scope, builder->guards,
            (oc_run_guard){oc_arrange(builder, faults, oc_plain_layout(1)), status,
                           oc_format(scope, "%s: %s", scope->subject, message)});
}

void oc_guard_range(oc_builder *builder, oc_view integers, int lowest, int highest,
                    const char *what) {
    integers = oc_cast(builder, oc_without_repeats(integers), OC_INT32);
    oc_view kept = oc_apply_number(builder, OP_MAXIMUM, integers, lowest);
    kept = oc_apply_number(builder, OP_MINIMUM, kept, highest);
    oc_guard(
        builder, oc_not(builder, oc_compare(builder, OP_EQUAL, kept, integers)), NULL, OC_INVALID,
        oc_format(builder->scope, "%s is outside the range from %d to %d", what, lowest, highest));
}

void oc_limit_guards(oc_builder *builder, int first, oc_view condition) {
    for (int i = first; i < builder->guards.count; i++) {
        oc_run_guard *guard = &builder->guards.items[i];
        guard->flag = oc_arrange(builder, oc_apply(builder, OP_KEEP_IF, flag_of(guard), condition),
                                 oc_plain_layout(1));
    }
}

oc_view oc_guards_verdict(oc_builder *builder) {
    int count = builder->guards.count;
    oc_view verdict = {0};
    for (int i = 0; i < count; i++) {
        oc_view code = flag_of(&builder->guards.items[i]);
        if (count - i > 1)
            code = oc_apply_number(builder, OP_MULTIPLY, code, count - i);
        verdict = i ? oc_apply(builder, OP_MAXIMUM, verdict, code) : code;
    }
    return verdict;
}
