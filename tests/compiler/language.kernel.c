// Uses each construct of the kernel language on values that only the running kernel knows. Every
// vector is one experiment, with two ints that come from its position.
#include "kernel/gather.kernel.h"

typedef struct language_params {
    int table[4];
    float scale;
    uint mask;
} language_params;

typedef struct pair {
    int low;
    int high[2];
} pair;

enum {
    EXPERIMENTS = 2 * 4 + 1,
    BELOW_ZERO = -3,
};

static inline int nested_returns(int a, int b) {
    if (a > 0) {
        if (b > 0)
            return 1;
        a = a * 2;
    } else if (b == BELOW_ZERO) {
        return 2;
    }
    return a + b;
}

static inline int4 divisions(int a, int b) {
    int4 quotients = (int4){a, -a, a, 7} / (int4){3, 4, -5, b != 0 ? b : 1};
    return quotients + (int4){a % 3, b != 0 ? a % b : 0, a >> 1, -7 / 2 + -7 % 4} * 100;
}

static inline int4 loops(int a, int b) {
    int sum = 0;
    int last = -1;
    int previous = 1;
    int current = 1;
    for (int i = a; i <= b; i += 2) {
        for (int j = 0; j < 5; j++) {
            if (j * i > 6)
                break;
            sum += i * j;
        }
        int next = previous + current;
        previous = current;
        current = next;
        last = i;
    }
    return (int4){sum, last, previous, current};
}

static inline int4 varying_indices(const language_params *p, int a, int b) {
    int counts[3] = {1, 2, 3};
    int grid[2][2];
    unrolled_for (int i = 3; i >= 0; i--)
        grid[i / 2][i % 2] = i;
    for (int i = 0; i < (a & 7); i++)
        counts[i % 3] += p->table[i & 3];
    grid[a & 1][b & 1] = 9;
    int4 lanes = {counts[0], counts[1] * counts[2], grid[1][0], grid[b & 1][1]};
    lanes[a & 3] += lanes[b & 3];
    return lanes;
}

static inline void order(int *low, int *high) {
    if (*low > *high) {
        int larger = *low;
        *low = *high;
        *high = larger;
    }
}

static inline int4 pointers(int a, int b) {
    pair values;
    values.low = a;
    values.high[0] = b;
    values.high[1] = 0;
    pair *alias = &values;
    for (int i = 0; i < 3; i++) {
        order(&alias->low, &values.high[0]);
        values.low += 2;
        alias->high[1] -= values.low;
    }
    return (int4){values.low, values.high[0], values.high[1], nested_returns(a, b)};
}

static inline int4 logic(const language_params *p, int a, int b) {
    bool either = a < b || !(a >= 2 && b <= 1);
    uint bits = (~(uint)a ^ (uint)b << 3u) & p->mask;
    return (int4){(int)either, (int)(bits % 7u | 0x100u), b != 0 && 12 / b > 2 ? 5 : 6,
                  (a + 3) * 4 + (2 + b) + clamp(a, -2, 2)};
}

static inline int4 floats(const language_params *p, int a, int b) {
    float x = (float)a * p->scale;
    float4 rounded = {rintf(x), floorf(x), ceilf(-x), fabsf(x) * 2.5e1f};
    return to_int4(choose(less(rounded, splat((float)b)), rounded, -max(rounded, splat(1.0f))));
}

static inline int4 functions(int a, int b) {
    float x = (float)a * 0.25f;
    float identity = sinf(x) * sinf(x) + cosf(x) * cosf(x) + logf(expf(x)) + sqrtf((float)(b * b));
    uint halves = pack_halves(x, (float)b);
    return (int4){(int)rintf(identity * 4.0f), (int)halves, (int)(unpack_low_half(halves) * 4.0f),
                  (int)unpack_high_half(halves)};
}

// Divisions and comparisons that the compiler takes apart or decides.
static inline int4 folds(const language_params *p, int a, int b) {
    int row = a + 8;
    int column = b + 8;
    int index = (row * 6 + column) * 4 + 7;
    int sum = 0;
    for (int i = 4; i < 20; i += 4)
        sum = sum * 5 + (i + 3) / 2 + (i + column) % 4 + (i + 1) / 3;
    int truths = (int)(p->scale == 0.0f) + 2 * (int)(0.0f < p->scale) + 4 * (int)(-2.0f < -1.0f) +
                 8 * (int)(0.0f == -0.0f);
    return (int4){index / 2 * 100 + index % 8, (row * 6 + column) / 6 * 100 + (row * 6 + b) % 3,
                  sum, (a * 4 + 3) / 2 * 100 + truths};
}

// Forms from which NVIDIA's compiler drops the minus, unless it is hidden.
static inline int4 negations(int a, int b) {
    int4 lanes = min(-((int4){a, b, 1, 2}), (int4){b, a, a, b});
    int largest = (int)(0u - (uint)a);
    for (int i = 0; i < 2; i++)
        largest = max(largest, b + i * (a - b));
    return (int4){max(b, max(a, -a)) * 100 + max(a - 3, max(b, -a)),
                  min(lanes[0], min(b * -1, a + 3)), largest, max(a - 2, ~a + 1 > b ? ~a + 1 : b)};
}

static inline int4 experiment(const language_params *p, int number, int a, int b) {
    if (number == 0)
        return divisions(a, b);
    if (number == 1)
        return loops(a, b);
    if (number == 2)
        return varying_indices(p, a, b);
    if (number == 3)
        return pointers(a, b);
    if (number == 4)
        return logic(p, a, b);
    if (number == 7)
        return folds(p, a, b);
    if (number == 8)
        return negations(a, b);
    return number == 5 ? floats(p, a, b) : functions(a, b) + EXPERIMENTS;
}

static inline uint4 gather_vector(const language_params *p, int outer, int group, int inner) {
    int4 result = experiment(p, group, outer - 8, inner - 8);
    return (uint4){(uint)result[0], (uint)result[1], (uint)result[2], (uint)result[3]};
}

#include "kernel/entry_vector.kernel.h"
