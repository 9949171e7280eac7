// Faults that only a run can show. Kernels cannot fail, so a guard computes a flag instead, and the
// run fails with the guard's message if that is set.
#pragma once

#include "ops/view.h"

// Fails the run if any of the bools `faults` is true; those in the padding of `counted` are passed
// over. The message follows the name of the node that is being lowered.
void oc_guard(oc_builder *builder, oc_view faults, const oc_view *counted, oc_status status,
              const char *message);
// Fails the run unless all of the integers are from `lowest` to `highest`. `what` names one.
void oc_guard_range(oc_builder *builder, oc_view integers, int lowest, int highest,
                    const char *what);
// The guards from `first` on count only where the bool scalar `condition` holds.
void oc_limit_guards(oc_builder *builder, int first, oc_view condition);
// An int32 scalar: 0 if no guard is set, and else how many guards there are from the first such on.
oc_view oc_guards_verdict(oc_builder *builder);
