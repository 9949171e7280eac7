// Kernels of your own, in the subset of C that Ocellus's are written in. This file,
// shrink.kernel.c,
//
//     typedef struct arguments { input photo; } arguments;
//
//     static float4 compute(const arguments *given, const place *at) {
//         return sample(&given->photo, SAMPLE_NORMALISED | SAMPLE_LINEAR, at->u, at->v);
//     }
//
// runs on any device once CMake has `ocellus_add_user_kernel(TARGET shrink shrink.kernel.c)`:
//
//     extern const oc_user_kernel shrink;
//     oc_kernel_params params = {.image = &(oc_image){.width = 256, .height = 128}};
//     oc_image *small = oc_kernel_make_image(device, &shrink, &photo, 1, &params, &error);
//
// docs/own-kernels.md describes what a kernel may use. Its text is compiled when a plan is made,
// and a mistake in it is OC_INVALID, with file, line and column. Every call copies what it is
// given.
//
// Threads. As in vision.h, and threads may share a kernel. oc_graph_define_operator needs its graph
// to itself.
#pragma once

#include <ocellus/builder.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    OC_MAX_KERNEL_TEXT_BYTES = 64 << 10
};

typedef struct oc_user_kernel {
    const char *path; // for messages; nothing is read from it
    const char *text;
    // The same text as the host compiler built it; ocellus_add_user_kernel sets this. Where it is
    // null, the host interprets the text.
    void (*host)(const void *arguments, const void *at, float result[4]);
} oc_user_kernel;

// The value of a number among a kernel's arguments. An array takes one for each of its elements.
typedef struct oc_kernel_number {
    const char *name;
    double value;
} oc_kernel_number;

typedef struct oc_kernel_params {
    // What the result is; at most one of these is set. By default it is like the first input, but
    // that a tensor is of floats and may take its shape from the kernel's `output_size`.
    const oc_image *image;   // its format, depth and size count
    const oc_tensor *tensor; // its type counts, and its shape unless the rank is -1
    const oc_kernel_number *numbers;
    int number_count;
} oc_kernel_params;

// As a stage of a pipeline or of a built network. The inputs are `first` and then `others`, in the
// order of the kernel's `input` fields. YUV arrives as RGB. The oc_build_ calls can set numbers
// too.
OC_API oc_stage oc_then_kernel(oc_stage first, const oc_user_kernel *kernel, const oc_stage *others,
                               int other_count, const oc_kernel_params *params);

// Alone, as the single calls of vision.h, whose two destroy functions free the results.
OC_API oc_image *oc_kernel_make_image(oc_device *device, const oc_user_kernel *kernel,
                                      const oc_image *inputs, int input_count,
                                      const oc_kernel_params *params, oc_error *error);
OC_API oc_tensor *oc_kernel_make_tensor(oc_device *device, const oc_user_kernel *kernel,
                                        const oc_tensor *inputs, int input_count,
                                        const oc_kernel_params *params, oc_error *error);

// Makes the kernel the model's operator of that name, as oc_graph_operator gives it:
// "com.example.Swirl" or "tflite.custom.Swirl". Its numbers are each node's attributes or options.
// This changes the graph, so call it before anything is planned or made from that.
OC_API oc_status oc_graph_define_operator(oc_graph *graph, const char *name,
                                          const oc_user_kernel *kernel, oc_error *error);
// Whether that has been done.
OC_API bool oc_graph_has_kernel(const oc_graph *graph, const char *name);

// Only the host's build of a kernel calls this, through its accessors.
OC_API void oc_kernel_read(int slot, int form, const int coordinates[OC_MAX_RANK], float values[4]);

#ifdef __cplusplus
}
#endif
