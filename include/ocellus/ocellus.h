// Ocellus runs neural networks on a GPU or the CPU. The life of a model is load, plan, bind, run:
//
//     oc_error error = {0};
//     oc_device *device = oc_device_open(&(oc_device_params){.name = "gles"}, &error);
//     oc_graph *graph = oc_graph_load("resnet50.onnx", &error);
//     oc_plan *plan = oc_plan_create(device, graph, &(oc_plan_params){0}, &error);
//     oc_plan_bind_input(plan, 0, values, sizeof values, &error);
//     oc_plan_run(plan, &error);
//     const float *scores = oc_plan_output(plan, 0)->data;
//
// Errors. A call that fails returns null or a status other than OC_OK, and fills `error` unless
// that is null. The library never prints, aborts or exits; for the runtime behind the "openacc"
// device, see docs/devices.md.
//
// Defaults. A zero field of a parameter struct means its default; so does a null struct.
//
// Ownership. What is opened, loaded or created is the caller's to close or destroy, in any order;
// those calls accept null. Any other pointer that a call returns lives as long as the object asked.
//
// Threads. Graphs and devices may be shared; calls that reach one device take turns. A plan is used
// by one thread at a time, which need not be the one that created it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OC_API __attribute__((visibility("default")))

OC_API const char *oc_version(void);

// ---- Errors

typedef enum oc_status {
    OC_OK,
    OC_WRONG_RESULT,  // a check found a wrong value
    OC_INVALID,       // a bad argument or a bad file
    OC_UNSUPPORTED,   // valid, but beyond Ocellus or this device
    OC_NO_DEVICE,     // the device asked for is not there
    OC_DEVICE_FAILED, // the driver refused a call, or the device was lost
    OC_OUT_OF_MEMORY,
} oc_status;

typedef struct oc_error {
    oc_status status;
    char message[4096];
} oc_error;

// ---- Tensors and images

enum {
    OC_MAX_RANK = 6
};

typedef enum oc_type {
    OC_FLOAT32,
    OC_FLOAT16,
    OC_FLOAT64,
    OC_INT8,
    OC_INT16,
    OC_INT32,
    OC_INT64,
    OC_UINT8,
    OC_UINT16,
    OC_UINT32,
    OC_UINT64,
    OC_BOOL,
} oc_type;

OC_API const char *oc_type_name(oc_type type); // as NumPy spells it
OC_API size_t oc_type_size(oc_type type);

// A row-major array in the model's own layout and type.
typedef struct oc_tensor {
    const char *name;
    oc_type type;
    int rank;                   // -1 where a graph leaves it open
    int64_t shape[OC_MAX_RANK]; // -1 where a graph leaves a size open
    const void *data;           // null where only the shape is described
    size_t bytes;
    // A quantised element stands for (element - zero_point) * scale. The scale is 0 for any other.
    float scale;
    int zero_point;
} oc_tensor;

// The number of elements, or -1 if a size is open or the product overflows.
OC_API int64_t oc_tensor_count(const oc_tensor *tensor);
// By row-major index, which must be in range.
OC_API double oc_tensor_element(const oc_tensor *tensor, int64_t index);
// The largest difference, as a share of the largest expected value. Infinite if the types or shapes
// differ, or if only one of the two has a NaN or an infinity somewhere.
OC_API double oc_tensor_error(const oc_tensor *actual, const oc_tensor *expected);

// Channels are in the order of the name. A network ignores alpha.
typedef enum oc_pixel_format {
    OC_PIXELS_RGB,
    OC_PIXELS_BGR,
    OC_PIXELS_RGBA,
    OC_PIXELS_BGRA,
    OC_PIXELS_GREY,
    OC_PIXELS_GREY_ALPHA, // or any two channels
    // YUV, in bytes. At an odd size, the last column or row has chroma of its own.
    OC_PIXELS_NV12, // a plane of Y, and one of U, V for each 2x2 pixels
    OC_PIXELS_NV21, // the same with V, U
    OC_PIXELS_I420, // planes of Y, U and V
    OC_PIXELS_YUYV, // one plane, with four bytes for each two pixels
    OC_PIXELS_UYVY,
} oc_pixel_format;

OC_API const char *oc_pixel_format_name(oc_pixel_format format); // null past the last one
OC_API int oc_pixel_channels(oc_pixel_format format);            // 0 for YUV

typedef enum oc_depth {
    OC_DEPTH_8,
    OC_DEPTH_16, // unsigned, in this machine's byte order
    OC_DEPTH_FLOAT,
} oc_depth;

// YUV must state both of these; they have no default.
typedef enum oc_yuv_matrix {
    OC_MATRIX_UNSTATED,
    OC_MATRIX_BT601,
    OC_MATRIX_BT709,
} oc_yuv_matrix;

typedef enum oc_yuv_range {
    OC_RANGE_UNSTATED,
    OC_RANGE_LIMITED, // Y from 16 to 235
    OC_RANGE_FULL,
} oc_yuv_range;

typedef struct oc_plane {
    size_t offset; // from `data`; default: just after the plane before it
    size_t stride; // default: that of Y, or for I420 half of it
} oc_plane;

enum {
    OC_MAX_IMAGE_PIXELS = 1 << 28
};

typedef struct oc_image {
    oc_pixel_format format;
    int width;
    int height;
    size_t stride; // bytes from one row to the next; 0 for no gap
    const void *data;
    size_t bytes; // of the whole buffer
    oc_depth depth;
    oc_yuv_matrix matrix;
    oc_yuv_range range;
    oc_plane chroma[2]; // the planes after Y
} oc_image;

// Every call that reads an image checks it so. A buffer or a stride that is too small is an error
// that says by how much, and names the likely cause.
OC_API oc_status oc_image_check(const oc_image *image, oc_error *error);

// ---- Devices

typedef struct oc_device oc_device;

// Zero where the device has no such thing or no such bound.
typedef struct oc_limits {
    int group_threads;    // in one work-group
    int kernel_threads;   // a lower limit on them, which shows only once a program is built
    int groups;           // work-groups in one dispatch
    int shared_bytes;     // for one work-group
    int bindings;         // tensors that one step may use, its output included
    int64_t buffer_bytes; // in one buffer
    int texture_size;
    int texture_layers;
    int render_targets;
    int loop_iterations; // of one thread, over all its loops
} oc_limits;

// Calls a macro with the name of each field.
// clang-format off
#define OC_EACH_LIMIT(X)                                                                           \
    X(group_threads) X(kernel_threads) X(groups) X(shared_bytes) X(bindings) X(buffer_bytes)       \
    X(texture_size) X(texture_layers) X(render_targets) X(loop_iterations)
// clang-format on

// What a GPU offers through one API.
typedef struct oc_profile_api {
    const char *name;               // of the device, without ":N"
    const char *gpu;                // as its driver names it; plans take that family's defaults
    int compute_units;              // 0 if unknown
    oc_limits limits;               // a zero leaves the device's own
    const char *missing_extensions; // with spaces between; "*" for all that are optional
} oc_profile_api;

// A GPU's limits. It says nothing of that GPU's speed or its compiler.
typedef struct oc_profile {
    const char *name;
    const oc_profile_api *apis; // one that is not listed is missing
    int api_count;
} oc_profile;

// The built-in profiles; null past the last one.
OC_API const oc_profile *oc_profile_at(int index);

typedef struct oc_device_params {
    // A name from oc_device_list, such as "vulkan" or "opencl:1"; "gpu" for the best real GPU;
    // "auto" (default) for that, or the CPU where there is none. Neither picks "openacc".
    // To have the fastest for a model, give oc_plan_create no device instead.
    const char *name;
    int threads; // CPU threads; default: one for each big core
    // At most one of these lowers the device to another GPU's limits. Host devices ignore them.
    const char *limits; // the name of a built-in profile
    const oc_profile *profile;
    // Where programs and the verdicts of checks are kept; "" for nowhere. Default:
    // OCELLUS_CACHE_DIR, else "ocellus" in the user's cache folder. It may be read-only.
    const char *cache_folder;
} oc_device_params;

typedef struct oc_device_info {
    char name[32]; // as oc_device_params takes it
    char api[32];
    char gpu[160];
    char driver[256];
    bool is_gpu;       // false for the CPU and for drivers that render in software
    int compute_units; // 0 where the driver does not say
    oc_limits limits;
    char missing_extensions[512]; // those that Ocellus would use, with spaces between
    char profile[256]; // the one in force, or empty; the three fields above then follow it
    char profile_gpu[160];
    double open_ms; // what the driver took to start
} oc_device_info;

// Called with a device and a null `missing`, or with an API's name and why it has no device.
// Both pointers last only for the call.
typedef void oc_device_visitor(void *context, const oc_device_info *info, const char *missing);

// Visits every device that `params` could open; its name is ignored.
OC_API oc_status oc_device_list(const oc_device_params *params, oc_device_visitor *visit,
                                void *context, oc_error *error);

// A named device that is missing is an error, never a substitute.
OC_API oc_device *oc_device_open(const oc_device_params *params, oc_error *error);
OC_API void oc_device_close(oc_device *device);
OC_API const oc_device_info *oc_device_describe(const oc_device *device);
// Call this before the process ends while a plan is being made, as in a handler of SIGINT, where it
// is safe. Otherwise the next start takes the death for the driver's crash, and is cautious for an
// hour.
OC_API void oc_device_interrupt(oc_device *device);

// ---- Graphs

typedef struct oc_graph oc_graph;

// Maps an ONNX or TFLite file, which must not change until the graph is destroyed. A model with
// unsupported operators loads; planning it fails.
OC_API oc_graph *oc_graph_load(const char *path, oc_error *error);
// Borrows `data` until the graph is destroyed.
OC_API oc_graph *oc_graph_load_memory(const void *data, size_t bytes, oc_error *error);
OC_API void oc_graph_destroy(oc_graph *graph);

// These return null past the last one.
OC_API const oc_tensor *oc_graph_input(const oc_graph *graph, int index);
OC_API const oc_tensor *oc_graph_output(const oc_graph *graph, int index);
OC_API int oc_graph_input_count(const oc_graph *graph);
OC_API int oc_graph_output_count(const oc_graph *graph);

// The text that the model stores under `key`, or null. "labels" holds class names, one a line;
// "unread_labels" names a file of them that a TFLite model lacks or has compressed.
OC_API const char *oc_graph_metadata(const oc_graph *graph, const char *key);

typedef struct oc_operator_use {
    const char *name; // with its domain in front, unless that is ONNX's own: "tflite.ADD"
    int count;
} oc_operator_use;

// The graph's operators in order of name; null past the last one.
OC_API const oc_operator_use *oc_graph_operator(const oc_graph *graph, int index);
OC_API bool oc_operator_is_supported(const char *name);
// The name of each supported operator of every format, in no special order; null past the last one.
OC_API const char *oc_supported_operator(int index);

// ---- Plans

typedef struct oc_plan oc_plan;

typedef enum oc_fit {
    OC_FIT_DEFAULT, // the model's metadata, else stretch
    OC_FIT_STRETCH,
    OC_FIT_CROP,      // fill the input, and cut what overhangs on both sides
    OC_FIT_LETTERBOX, // fit inside the input, centred, and pad
} oc_fit;

typedef enum oc_channel_order {
    OC_ORDER_DEFAULT, // the model's metadata, else RGB
    OC_ORDER_RGB,
    OC_ORDER_BGR,
} oc_channel_order;

// How images of one size become a model's input, on the device: resized with an antialiased linear
// filter, then (value - mean) / std.
typedef struct oc_photo_params {
    oc_pixel_format format;
    int width;
    int height;
    oc_fit fit;
    oc_channel_order model_order;
    // In 0..255 units and the model's channel order. With `std` all zero the model's metadata
    // decides, and an 8-bit input takes the pixels; otherwise planning fails. An input with a scale
    // gets the normalised values quantised.
    float mean[3];
    float std[3];
    float pad; // the letterbox's grey level, 0..255
    oc_yuv_matrix matrix;
    oc_yuv_range range;
} oc_photo_params;

typedef struct oc_box {
    float x; // of the left edge
    float y; // of the top edge
    float width;
    float height;
} oc_box;

// The picture that a model takes, and where that lies in the photo.
typedef struct oc_photo_frame {
    int width;
    int height;
    int channels;
    oc_box covered; // in the photo's pixels; a letterbox reaches beyond them
} oc_photo_frame;

typedef struct oc_input_params {
    // The name picks the input; without one, the position in the list does. A rank above 0 gives
    // the shape, which an input with open sizes needs. `data`, in the input's own type, is read
    // only if the model's shapes depend on it; later runs must then bind the same values.
    oc_tensor tensor;
    const oc_photo_params *photo; // set to bind images instead of tensors
} oc_input_params;

typedef enum oc_precision {
    OC_PRECISION_FP32,
    // Activations and weights are stored as halves, and so must stay within 65504. Arithmetic,
    // inputs and outputs are as with fp32.
    OC_PRECISION_FP16,
} oc_precision;

typedef struct oc_plan_params {
    const oc_input_params *inputs;
    int input_count;
    bool strict;    // fail rather than leave a step to the CPU or work round a driver's fault
    bool unchecked; // trust the driver; for tools that look at its faults themselves
    oc_precision precision;
    // The text of an oc_tuning, or of several one after the other. It adds to what the cache holds;
    // lines for other devices are passed over.
    const char *tuning;
    // The rest is for a plan with no device. How devices are opened; the name is ignored.
    const oc_device_params *devices;
    // Called with a device before planning on it and with null after, for oc_device_interrupt.
    void (*watch)(void *context, oc_device *device);
    void *watch_context;
} oc_plan_params;

// Compiles, packs and allocates all that a run needs. The first time that a plan meets a driver,
// every program is checked against the CPU, and a step that fails moves to a plainer variant and at
// last to the CPU; see oc_plan_info.notice.
//
// With a null device it times the model on the CPU and on each real GPU, always checked, and takes
// the fastest. The cache remembers which; see oc_plan_info.choice.
OC_API oc_plan *oc_plan_create(oc_device *device, const oc_graph *graph,
                               const oc_plan_params *params, oc_error *error);
OC_API void oc_plan_destroy(oc_plan *plan);

// Binding borrows the memory: every run reads it afresh, until something else is bound.
OC_API oc_status oc_plan_bind_input(oc_plan *plan, int index, const void *data, size_t bytes,
                                    oc_error *error);
OC_API oc_status oc_plan_bind_image(oc_plan *plan, int index, const oc_image *image,
                                    oc_error *error);

// Returns when the outputs are on the host. It allocates and compiles nothing.
OC_API oc_status oc_plan_run(oc_plan *plan, oc_error *error);

// In the graph's order and with every size known; null past the last one. An output's `data` is
// that of the latest run, and null before the first or after a failed one. Where the size of
// an axis depends on the data, as after NonZero or NonMaxSuppression, `shape` and `bytes` give the
// most that it can be until the first run, and after each run what it is; the data has no gaps.
OC_API const oc_tensor *oc_plan_input(const oc_plan *plan, int index);
OC_API const oc_tensor *oc_plan_output(const oc_plan *plan, int index);
// Whether shapes were worked out from the input's values, so that other values need another plan.
OC_API bool oc_plan_input_decides_shapes(const oc_plan *plan, int index);
// What is applied to an input's images, defaults filled in; null if it takes tensors.
OC_API const oc_photo_params *oc_plan_photo(const oc_plan *plan, int index);
OC_API const oc_photo_frame *oc_plan_photo_frame(const oc_plan *plan, int index);

typedef struct oc_plan_info {
    const oc_device_info *device;
    int steps;
    int cpu_steps; // steps that a GPU device left to the CPU
    int programs;
    int tuned_steps;         // whose variant comes from a tuning
    size_t activation_bytes; // inputs and outputs included
    size_t weight_bytes;
    oc_precision precision; // host devices use fp32 whatever was asked for
    double tolerance;       // the oc_tensor_error against `reference` that rounding can explain
    bool has_jumps; // it quantises, compares or picks, so that rounding can move a result further
    const char *notice; // what was done about faults of the driver, for the user; null for none
    const char *choice; // why this device was picked, for the user; null if the caller gave it
} oc_plan_info;

typedef struct oc_step_info {
    const char *name;    // of the model's node that it comes from
    const char *kernel;  // with the operations fused into it
    const char *variant; // tile and work-group
    const char *source;  // as the driver got it; null on the CPU
    size_t source_bytes;
    bool source_is_binary; // a SPIR-V module, not text
    int64_t output_count;  // elements
    int64_t work;          // multiply-adds or loads, roughly
    const char *fault; // why it is not in its first variant, as "gives all zeros"; null for none
} oc_step_info;

OC_API const oc_plan_info *oc_plan_describe(const oc_plan *plan);
OC_API const oc_step_info *oc_plan_step(const oc_plan *plan, int index); // null past the last one

// The mean time of one step, launched many times in a row. Run the plan first.
OC_API oc_status oc_plan_time_step(oc_plan *plan, int index, double *milliseconds, oc_error *error);
// The mean time of `calls` runs in one queue, with the data left on the device: the best of several
// such batches, after its clocks have risen. Run the plan first.
OC_API oc_status oc_plan_time_queued(oc_plan *plan, int calls, double *milliseconds,
                                     oc_error *error);

// ---- Tuning

typedef struct oc_tune_params {
    double seconds; // default: 30. The first round, and the last check, are never cut short.
    // Called now and then with the share of the time that has gone. Returning false ends the search
    // early, with what it has found.
    bool (*progress)(void *context, double fraction);
    void *context;
} oc_tune_params;

typedef struct oc_tuning {
    const char *text; // for oc_plan_params.tuning; later releases read it too
    double before_ms; // all the steps in a row, without the transfers
    double after_ms;
    int tried;
    int rejected; // variants that did not build, did not launch or were wrong
} oc_tuning;

// Searches for the fastest variant of each step, and puts the result in the cache, where later
// plans find it. A variant is checked before it may win, and stays only if the whole plan gains.
// A null device is the best GPU, or else the CPU, opened as `plan_params->devices` says.
OC_API oc_status oc_tune(oc_device *device, const oc_graph *graph,
                         const oc_plan_params *plan_params, const oc_tune_params *params,
                         oc_tuning *result, oc_error *error);
OC_API void oc_tuning_release(oc_tuning *tuning);

#ifdef __cplusplus
}
#endif
