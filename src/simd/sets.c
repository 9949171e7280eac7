#include "simd/sets.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define NAME_OF(name, is_present) #name,
#define PRESENCE_OF(name, is_present) (is_present),

const char *oc_set_name(int set) {
    static const char *const names[] = {OC_EACH_SET(NAME_OF)};
    return set < OC_COUNT(names) ? names[set] : NULL;
}

static int best_set(void) {
    const bool is_present[] = {OC_EACH_SET(PRESENCE_OF)};
    int best = 0;
    while (best + 1 < OC_COUNT(is_present) && is_present[best + 1])
        best++;
    return best;
}

oc_status oc_choose_set(int *set, oc_error *error) {
    const char *wanted = getenv("OCELLUS_CPU_SET");
    int best = *set = best_set();
    if (!wanted || !*wanted)
        return OC_OK;
    for (*set = 0; *set <= best; ++*set)
        if (!strcmp(wanted, oc_set_name(*set)))
            return OC_OK;
    oc_error why;
    oc_fail(&why, OC_NO_DEVICE, "OCELLUS_CPU_SET is \"%.40s\", and this processor has", wanted);
    for (int i = 0; i <= best; i++)
        oc_fail(&why, OC_NO_DEVICE, "%s%s %s", why.message, i ? "," : "", oc_set_name(i));
    return oc_fail(error, OC_NO_DEVICE, "%s", why.message);
}
