// A variant's time is predicted as its estimate, corrected by how wrong the estimate was for the
// measured variants near it. Those far from any measured one get the benefit of the doubt.
#include "plan/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIELDS = sizeof(kernel_variant) / sizeof(int)
};

static const double doubt = 0.12; // as a share of the time, for each doubling of a field

oc_search oc_start_search(oc_scope *scope, const oc_device *device, const oc_step *step,
                          int thread_limit) {
    oc_search search = {.variants = oc_list_variants(scope, device, step, thread_limit, true)};
    search.estimates = OC_NEW(scope, double, search.variants.count);
    for (int i = 0; i < search.variants.count; i++)
        search.estimates[i] =
            log(oc_estimate_cycles(&device->info, step, search.variants.items[i]));
    return search;
}

int oc_find_variant(oc_variants variants, kernel_variant variant) {
    for (int i = 0; i < variants.count; i++)
        if (!memcmp(&variants.items[i], &variant, sizeof variant))
            return i;
    return -1;
}

// In doublings.
static int distance(const kernel_variant *first, const kernel_variant *second) {
    int a[FIELDS];
    int b[FIELDS];
    memcpy(a, first, sizeof a);
    memcpy(b, second, sizeof b);
    int total = 0;
    for (int field = 0; field < FIELDS; field++)
        total += abs(__builtin_clz(2 * a[field] + 1) - __builtin_clz(2 * b[field] + 1));
    return total;
}

// As a logarithm; infinite for one that is measured.
static double hoped_time(const oc_search *search, int index) {
    double correction = 0;
    double weights = 0;
    double nearest = INFINITY;
    for (int i = 0; i < search->measured.count; i++) {
        const measured_variant *known = &search->measured.items[i];
        if (known->index == index)
            return INFINITY;
        int apart = distance(&search->variants.items[index], &search->variants.items[known->index]);
        double weight = isfinite(known->milliseconds) ? ldexp(1, -2 * apart) : 0;
        correction +=
            weight ? weight * (log(known->milliseconds) - search->estimates[known->index]) : 0;
        weights += weight;
        nearest = fmin(nearest, apart);
    }
    return search->estimates[index] + (weights ? correction / weights : 0) -
           doubt * fmin(nearest, 3);
}

int oc_propose_variant(const oc_search *search) {
    int best = -1;
    double best_time = INFINITY;
    for (int i = 0; i < search->variants.count; i++) {
        double time = hoped_time(search, i);
        best = time < best_time ? i : best;
        best_time = fmin(time, best_time);
    }
    return best;
}

void oc_record_time(oc_scope *scope, oc_search *search, int index, double milliseconds) {
    OC_PUSH(scope, search->measured, (measured_variant){0});
    int place = search->measured.count - 1;
    for (; place > 0 && search->measured.items[place - 1].milliseconds > milliseconds; place--)
        search->measured.items[place] = search->measured.items[place - 1];
    search->measured.items[place] = (measured_variant){index, milliseconds};
}
