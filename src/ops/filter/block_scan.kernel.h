// Sums across the threads of a work-group.
#pragma once

#include "kernel/access.kernel.h"

enum {
    SCAN_TEAM = 8
};

static inline uint4 add_sums(int is_float, uint4 a, uint4 b) {
    return is_float != 0 ? to_bits4(from_bits4(a) + from_bits4(b)) : a + b;
}

// Returns the sum of the values of earlier threads, and sets that of all. Every thread must call
// it.
static inline uint4 scan_block(int is_float, int thread, int threads, uint4 value, uint4 *total) {
    int team = thread / SCAN_TEAM;
    int place = thread % SCAN_TEAM;
    write_shared(thread, value);
    barrier();
    uint4 before = splat_bits(0u);
    unrolled_for (int other = 0; other < SCAN_TEAM - 1; other++) {
        uint4 added = add_sums(is_float, before, read_shared(team * SCAN_TEAM + other));
        before = other < place ? added : before;
    }
    if (place == SCAN_TEAM - 1)
        write_shared(threads + team, add_sums(is_float, before, value));
    barrier();
    uint4 running = splat_bits(0u);
    uint4 earlier_teams = running;
    unrolled_for (int other = 0; other < threads / SCAN_TEAM; other++) {
        earlier_teams = other == team ? running : earlier_teams;
        running = add_sums(is_float, running, read_shared(threads + other));
    }
    *total = running;
    return add_sums(is_float, earlier_teams, before);
}
