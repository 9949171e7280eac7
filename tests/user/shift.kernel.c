// It forgets the photo's edge.
typedef struct arguments {
    input photo;
    int by;
} arguments;

static float4 compute(const arguments *given, const place *at) {
    return pixel(&given->photo, at->x + (at->y == 2 ? given->by : 0), at->y);
}
