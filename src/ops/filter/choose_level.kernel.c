// Chooses a threshold from a histogram. Near ties are common, and floats would break them
// differently on each device, so the scores are compared as whole numbers.
#include "ops/filter/levels.kernel.h"

enum {
    DIGITS = 13
};

typedef struct big_number {
    uint digits[DIGITS]; // of 16 bits, the lowest first
} big_number;

static inline void set_number(big_number *number, uint value) {
    unrolled_for (int i = 0; i < DIGITS; i++)
        number->digits[i] = i == 0 ? value & 65535u : i == 1 ? value >> 16u : 0u;
}

// `a` has at most `length` digits.
static inline void add_product(big_number *sum, const big_number *a, int length,
                               const big_number *b) {
    unrolled_for (int i = 0; i < length; i++) {
        uint carry = 0u;
        unrolled_for (int j = 0; j < DIGITS - i; j++) {
            uint total = sum->digits[i + j] + a->digits[i] * b->digits[j] + carry;
            sum->digits[i + j] = total & 65535u;
            carry = total >> 16u;
        }
    }
}

static inline void add_multiple(big_number *sum, uint factor, const big_number *number) {
    big_number small;
    set_number(&small, factor);
    add_product(sum, &small, 2, number);
}

static inline void add_small_product(big_number *sum, uint a, uint b) {
    big_number small;
    set_number(&small, b);
    add_multiple(sum, a, &small);
}

// Returns whether it went below zero.
static inline bool subtract(big_number *from, const big_number *number) {
    uint borrow = 0u;
    unrolled_for (int i = 0; i < DIGITS; i++) {
        uint difference = from->digits[i] - number->digits[i] - borrow;
        from->digits[i] = difference & 65535u;
        borrow = difference >> 31u;
    }
    return borrow != 0u;
}

// Adds `factor` times the sum of the levels that `sums` counts.
static inline void add_levels(const choose_level_params *p, big_number *sum, uint factor,
                              uint4 sums) {
    big_number levels;
    set_number(&levels, sums[1]);
    add_small_product(&levels, sums[2], 1u << p->digit_bits);
    add_small_product(&levels, sums[3], 1u << 2u * p->digit_bits);
    add_multiple(sum, factor, &levels);
}

// The variance between the classes is (S n - N s)^2 / (n (N - n)), where n pixels of N are up to
// the level, and their levels sum to s of S. This is the numerator for `scored` times the
// denominator for `other`.
static inline void weigh(const choose_level_params *p, int scored, int other, big_number *weight) {
    uint4 all = load_bits4(&p->sums, 0, 0, p->sums.layout.inner - 1);
    uint4 own = load_bits4(&p->sums, 0, 0, scored);
    uint4 others = load_bits4(&p->sums, 0, 0, other);
    big_number gap;
    big_number part;
    set_number(&gap, 0u);
    set_number(&part, 0u);
    add_levels(p, &gap, own[0], all);
    add_levels(p, &part, all[0], own);
    subtract(&gap, &part);
    set_number(&part, 0u);
    add_product(&part, &gap, 5, &gap);
    set_number(&gap, 0u);
    add_multiple(&gap, max(others[0], 1u), &part);
    set_number(weight, 0u);
    add_multiple(weight, max(all[0] - others[0], 1u), &gap);
}

static inline int candidate(const choose_level_params *p, int number) {
    if (p->is_first != 0)
        return number;
    return clamp((int)load_bits(&p->candidates, number), 0, p->sums.layout.inner - 1);
}

static inline int best_of_run(const choose_level_params *p, int run) {
    int best = candidate(p, run * OTSU_RUN);
    for (int k = 1; k < OTSU_RUN; k++) {
        int level = candidate(p, run * OTSU_RUN + k);
        big_number held;
        big_number offered;
        weigh(p, best, level, &held);
        weigh(p, level, best, &offered);
        bool is_better = subtract(&held, &offered);
        best = is_better ? level : best;
    }
    return best;
}

// The level whose count lies furthest below the line from the peak to the end of the longer tail.
static inline int triangle_level(const choose_level_params *p) {
    int last = BYTE_LEVELS - 1;
    int left = last;
    int right = 0;
    int peak = 0;
    uint height = 0u;
    for (int level = 0; level < BYTE_LEVELS; level++) {
        uint count = load_bits(&p->sums, level);
        left = count > 0u ? min(left, max(level - 1, 0)) : left;
        right = count > 0u ? min(level + 1, last) : right;
        peak = count > height ? level : peak;
        height = max(height, count);
    }
    bool is_mirrored = peak - left < right - peak;
    int start = is_mirrored ? last - right : left;
    int end = is_mirrored ? last - peak : peak;
    int best = start;
    uint best_place = 0u; // these two give the distance to beat, which is 0 at first
    uint best_count = 0u;
    for (int place = 1; place < BYTE_LEVELS; place++) {
        uint count = load_bits(&p->sums, is_mirrored ? last - place : place);
        big_number held;
        big_number offered;
        set_number(&held, 0u);
        set_number(&offered, 0u);
        add_small_product(&held, height, best_place);
        add_small_product(&held, (uint)(end - start), count);
        add_small_product(&offered, height, (uint)place);
        add_small_product(&offered, (uint)(end - start), best_count);
        bool is_further = subtract(&held, &offered);
        if (is_further && place > start && place <= end) {
            best = place;
            best_place = (uint)place;
            best_count = count;
        }
    }
    return is_mirrored ? last - (best - 1) : best - 1;
}

static inline uint4 gather_vector(const choose_level_params *p, int outer, int group, int inner) {
    (void)outer;
    (void)group;
    return splat_bits((uint)(p->digit_bits != 0u ? best_of_run(p, inner) : triangle_level(p)));
}

#include "kernel/entry_vector.kernel.h"
