#pragma once

#include "ops/view.h"

// Loops and recurrences are unrolled, so a plan grows with their trips.
enum {
    OC_MOST_TRIPS = 4096
};

void oc_check_trips(oc_builder *builder, int64_t trips);
