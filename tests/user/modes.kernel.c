// Row y samples the photo in mode number y, at the coordinates in row y of `where`.
typedef struct arguments {
    input photo;
    input where;
} arguments;

static float4 compute(const arguments *given, const place *at) {
    const int addressing[4] = {SAMPLE_CLAMP, SAMPLE_BORDER, SAMPLE_REPEAT, SAMPLE_MIRROR};
    int mode = ((at->y & 1) != 0 ? SAMPLE_NORMALISED : SAMPLE_PIXELS) |
               ((at->y & 2) != 0 ? SAMPLE_LINEAR : SAMPLE_NEAREST) | addressing[at->y >> 2];
    return sample(&given->photo, mode, element3(&given->where, at->y, at->x, 0),
                  element3(&given->where, at->y, at->x, 1));
}
