// What each API implements. No entry knows an operator, and each may trust its arguments: the
// front end (device.h) has checked them against the limits, and holds the device's lock.
#pragma once

#include "compiler/compiler.h"
#include "device/cache.h"
#include "device/cores.h"

#include <pthread.h>

typedef enum oc_memory_use {
    OC_MEMORY_WORKING,  // only steps touch it, checks aside
    OC_MEMORY_CONSTANT, // written once
    OC_MEMORY_INPUT,    // written before every run
    OC_MEMORY_OUTPUT,   // read after every run
} oc_memory_use;

// A buffer, or with a width an array texture of unsigned integers.
typedef struct oc_memory_shape {
    size_t bytes; // all of it; above 0 and a multiple of 4
    int width;
    int height;
    int layers;
    int texel_words; // 1, 2 or 4
    bool has_lanes;  // a texel is four integers, whatever its size
} oc_memory_shape;

// A back end's own memory, program, command list and device structs begin with these. The front
// end allocates them, zeroed, at the sizes that oc_backend gives, and frees them.

typedef struct oc_memory {
    oc_device *device;
    oc_memory_shape shape;
    oc_memory_use use;
} oc_memory;

typedef struct oc_program {
    oc_device *device;
    oc_kernel_call call;
    oc_shader shader;
    oc_blob binary; // from the cache; a back end tries it before the source
    bool is_stored;
    bool was_launched; // by the check
    // Set by building:
    bool is_from_binary;
    oc_status status;
    char *log;        // why it failed, with the driver's own log; from malloc
    int thread_limit; // the largest work-group that this program may have; 0 if as the device's
} oc_program;

typedef struct oc_dispatch {
    const oc_program *program;
    oc_memory *bindings[OC_MAX_BINDINGS]; // the output is none of the others
    // For a texture these are rows of one page. With H its height and T the shader's targets, page
    // first_block / H renders to the layers from page * T on, beginning at row first_block % H.
    int first_block;
    int block_count;
    bool waits;      // it touches memory that a dispatch since the last waiting one wrote, or
                     // overwrites memory that one read
    bool flushes;    // the work up to and with it goes to the GPU as a job of its own
    bool is_unread;  // the host will not ask for its output
    bool feeds_next; // nothing but the next reads its output, which therefore need not be stored
} oc_dispatch;

typedef struct oc_commands {
    oc_device *device;
    oc_dispatch *dispatches;
    int count;
    // The OC_MEMORY_OUTPUT memories that the list writes. A submission may start copying them to
    // the host, so that a run waits only once.
    oc_memory **outputs;
    int output_count;
} oc_commands;

typedef enum oc_source_kind {
    OC_SOURCE_COMPUTE,
    OC_SOURCE_FRAGMENT,
    OC_SOURCE_VERTEX,
    OC_SOURCE_OPENCL,
} oc_source_kind;

// What a driver makes of a user's own source. A number is 0 where the driver does not say.
typedef struct oc_source_build {
    bool is_built;
    const char *log;
    const char *extensions; // the device's, with spaces between
    int64_t axis_limits[3]; // of the device's work-groups
    // The most that any of its kernels needs:
    int64_t group[3];
    int64_t shared_bytes;
    int64_t thread_limit; // of the kernel with that group
} oc_source_build;

// See trial.h.
typedef struct oc_strike {
    uint64_t form;
    int64_t count;
    int64_t time;
} oc_strike;

struct oc_device {
    const struct oc_backend *backend;
    oc_device_info info;             // `open` fills in all but the name
    const char *withheld_extensions; // by a profile, during `open`; see oc_may_use_extension
    const void *lent;   // the caller's queue or the like, if it runs in one; only `open` follows it
    matrix_unit matrix; // all zero without one
    oc_cores cores;
    device_features features;
    bool has_compute_textures; // of the size in its limits
    pthreadpool_t threads;
    int cpu_set; // the instructions for its work on the CPU; see simd/sets.h
    pthread_mutex_t lock;
    int entries;                               // nested oc_device_enter calls
    int references;                            // the caller's, and one a plan
    struct oc_shared_constant *constants[512]; // chains, by key
    void *kept; // the plans of single calls, which are released as the device closes
    void (*release_kept)(void *kept);
    oc_cache cache;
    oc_strike strikes[32];
    bool is_on_trial;
    int trial_file;
    char trial_path[PATH_MAX];
};

// `close` and the `destroy` entries also get objects whose creation failed half-way, and programs
// that were never built. `leave` follows `enter` even if that failed.
typedef struct oc_backend {
    const char *name;
    oc_language language;
    bool overlaps_dispatches;         // those that do not wait may run beside the ones before
    bool chains_dispatches;           // see feeds_next
    bool has_micro_kernels;           // a few threads, each of which takes whole rows in turn
    const struct oc_interop *interop; // null where nothing is shared, and every call blocks
    size_t device_bytes;
    size_t memory_bytes;
    size_t program_bytes;
    size_t commands_bytes;

    // Opens the API's device number `index`; real GPUs come first. Sets `*count` to how many there
    // are, also when it fails; when it succeeds without seeing them all, to one more than it saw.
    // Without that device it returns OC_NO_DEVICE and says why.
    oc_status (*open)(oc_device *device, int index, int *count, oc_error *error);
    void (*close)(oc_device *device);

    // Optional. Every entry below is called between these two, on the same thread.
    oc_status (*enter)(oc_device *device, oc_error *error);
    void (*leave)(oc_device *device);

    // Contents start undefined. Writing and reading cover the first `bytes`, any number up to the
    // size; a texture is row after row and layer after layer, with no gaps. Both are ordered with
    // submissions, and are done with `data` when they return. A write that ends inside a texel
    // zeroes the rest of it.
    oc_status (*create_memory)(oc_memory *memory, oc_error *error);
    void (*destroy_memory)(oc_memory *memory);
    oc_status (*write_memory)(oc_memory *memory, const void *data, size_t bytes, oc_error *error);
    oc_status (*read_memory)(oc_memory *memory, void *data, size_t bytes, oc_error *error);

    // Builds them together or in parallel, and reports in each program how it went.
    void (*build_programs)(oc_device *device, oc_program *const *programs, int count);
    void (*destroy_program)(oc_program *program);
    // Optional. What `binary` should be next time; empty if the driver gives none.
    oc_blob (*save_program)(oc_scope *scope, oc_program *program);
    // Optional. Builds the text and throws the result away. Throws if the API fails.
    oc_source_build (*try_source)(oc_scope *scope, oc_device *device, oc_source_kind kind,
                                  const char *text);

    // Recording does all that can be done ahead, so that submitting allocates nothing.
    oc_status (*record)(oc_commands *commands, oc_error *error);
    void (*destroy_commands)(oc_commands *commands);
    // Starts the list after all earlier work.
    oc_status (*submit)(oc_commands *commands, oc_error *error);
    // Waits for all work. This and read_memory report errors that arrived while it ran.
    oc_status (*wait)(oc_device *device, oc_error *error);
} oc_backend;

// Where the build has switched one of these off, it comes from left_out.c and never opens.
extern const oc_backend oc_gles_backend;
extern const oc_backend oc_gles_fragment_backend;
extern const oc_backend oc_opencl_backend;
extern const oc_backend oc_vulkan_backend;

// For build_programs: sets the program's status and log.
OC_PRINTF(3, 4)
void oc_program_fail(oc_program *program, oc_status status, const char *format, ...);

// A memcpy to or from mapped memory. One core cannot fill the bus, so several share a large one.
void oc_copy_mapped(const oc_device *device, void *to, const void *from, size_t bytes);
