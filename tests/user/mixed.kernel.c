// Most of the language, under names that the library around a kernel has too.
enum {
    FORMAT_WORD = 3
};

typedef struct params {
    bool negates;
    input x;
    float weights[FORMAT_WORD];
    uint seed;
    input picks;
    int most;
} params;

static uint gather(uint state, int index) {
    uint mixed = (state ^ (uint)index) * 2654435761u;
    return mixed >> 27u | mixed % 7u << 5u;
}

static float gelu(float4 values) {
    float4 chosen = choose(less(values, splat(0.0f)), -values, values * values);
    return chosen[0] + chosen[1] / (1.0f + chosen[2]) + sigmoid(chosen[3]);
}

static float compute(const params *given, const place *at) {
    float window[FORMAT_WORD];
    unrolled_for (int i = 0; i < FORMAT_WORD; i++)
        window[i] = element2(&given->x, at->y, min(at->x + i, given->x.width - 1));
    int pick = (int)element(&given->picks, at->x);
    float sum = 0.0f;
    for (int i = 0; i < min(pick, given->most); i++) {
        if (i == at->y + 2)
            break;
        for (int j = 0; j < 5; j += 2)
            sum += window[(i + j) % FORMAT_WORD] * given->weights[j >> 1];
    }
    int parts = pick / 3 + pick % 3 + (pick >> 1);
    if (pick < 0)
        return (float)parts;
    sum += gelu((float4){window[0], window[1], window[2], at->u}) + sqrtf(fabsf(window[0]));
    return (given->negates ? -sum : sum) + (float)gather(given->seed, at->index);
}
