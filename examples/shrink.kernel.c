// Each pixel of the result samples the photo at its own centre, whatever the two sizes are.
typedef struct arguments {
    input photo;
} arguments;

static float4 compute(const arguments *given, const place *at) {
    return sample(&given->photo, SAMPLE_NORMALISED | SAMPLE_LINEAR | SAMPLE_CLAMP, at->u, at->v);
}
