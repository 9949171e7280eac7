#include "simd/sets.h"

#include "base/numbers.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/auxv.h>

#define NAME_OF(name, is_present) #name,
#define PRESENCE_OF(name, is_present) (is_present),

const char *oc_set_name(int set) {
    static const char *const names[] = {OC_EACH_SET(NAME_OF)};
    return set < OC_COUNT(names) ? names[set] : NULL;
}

int oc_best_set(void) {
    const bool is_present[] = {OC_EACH_SET(PRESENCE_OF)};
    int best = 0;
    while (best + 1 < OC_COUNT(is_present) && is_present[best + 1])
        best++;
    return best;
}
