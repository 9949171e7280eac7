// A plan: steps with their variants, programs and memory, recorded for one device.
#pragma once

#include "device/device.h"
#include "graph/graph.h"
#include "ops/view.h"
#include "plan/tuning.h"

enum {
    OC_REASON_BYTES = 1024
};

typedef struct plan_frame plan_frame; // see frames.h

// The way between an input or an output and a texture or a buffer of the caller's.
typedef struct resource_link {
    bool is_bound;
    struct oc_port *port; // null until one is, and if nothing has to be copied
} resource_link;

typedef struct plan_input {
    oc_tensor tensor;
    const oc_photo_params *photo;
    oc_photo_frame frame;
    oc_storage *storage;
    const void *planned_values; // if shapes were worked out from them
    void *staging;              // for what must be converted, or have its rows closed up
    const void *bound;
    const oc_image *image; // if it takes images: their description
    oc_image bound_image;
    resource_link link;
} plan_input;

typedef struct plan_output {
    oc_tensor tensor;
    oc_storage *storage;
    void *values;
    void *staging;
    oc_storage *count; // if the size of one axis depends on the data
    int counted_axis;
    oc_shape capacity;
    oc_image *image; // if it is one
    resource_link link;
} plan_output;

// Where a storage lives on the device.
typedef struct placement {
    texture_layout texture;
    oc_memory *memory; // null if no step on the device uses it
    void *host;        // null if no step on the CPU does
    bool is_written_on_device;
    uint64_t checksum; // of a constant, as it was uploaded to a GPU
} placement;

// How far faults have pushed a step back. Each level keeps the restrictions of those before it.
typedef enum step_retreat {
    RETREAT_NONE,
    RETREAT_SMALL_GROUP,
    RETREAT_GATHER,
    RETREAT_PLAIN,
    RETREAT_TO_CPU,
} step_retreat;

typedef struct planned_step {
    oc_step *step;
    kernel_variant variant;
    int thread_limit; // the lowest that a build of its kernel has reported; 0 for none
    step_retreat retreat;
    const char *fault;                // the first, worded to follow the step's name; null for none
    const oc_program *failed_program; // the first
    bool wants_textures; // on a device that has buffers too: for its output and its constants
    bool is_tuned;
    bool is_on_cpu;
    oc_program *program;   // on the device
    oc_commands *commands; // if a run of steps on the device begins here
    struct oc_team *team;  // on the CPU
    oc_step_info info;
} planned_step;

// A tuner's or a test's say in a plan. Only the choice of variants differs from oc_plan_create.
typedef struct plan_advice {
    // Picks among the variants that fit the device, the likeliest to be fastest first.
    int (*choose)(void *context, const oc_step *step, const kernel_variant *variants, int count);
    void *context;
    bool forgets; // it is checked in full, whatever the cache holds of verdicts and crashes
} plan_advice;

struct oc_plan {
    oc_scope scope;
    oc_device *device;
    oc_builder *builder; // computes constants only while the graph lives
    oc_tunings tunings;
    plan_advice advice;
    plan_input *inputs;
    int input_count;
    plan_output *outputs;
    int output_count;
    oc_storage *guards_verdict; // null if it has no guards
    planned_step *steps;
    placement *placements; // by storage number
    oc_map programs;       // by the hash of their calls
    int storage_count;
    bool is_strict;
    bool is_serial;             // each step is submitted and waited for on its own
    bool is_recalled;           // its variants are those of a cached verdict
    bool takes_binaries;        // from the cache
    oc_scope *arrangement;      // the memory and the commands, which are made anew if a step moves
    struct plan_frames *frames; // null until a frame is submitted or a resource is bound
    oc_plan_info info;
    char choice[OC_REASON_BYTES + 16];
};

oc_plan *oc_plan_create_advised(oc_device *device, const oc_graph *graph,
                                const oc_plan_params *params, plan_advice advice, oc_error *error);

// race.c: for a null device.
oc_plan *oc_plan_on_fastest(const oc_graph *graph, const oc_plan_params *params, oc_error *error);

static inline placement *placement_of(const oc_plan *plan, const oc_storage *storage) {
    return &plan->placements[storage->number];
}

static inline bool oc_is_on_host(const oc_plan *plan) {
    return plan->device->backend->language == OC_LANGUAGE_HOST;
}

// The stages of making a plan, in order. They work in the plan's scope, and throw.

// inputs.c: settles each input's shape, and returns the views that the graph's nodes read.
oc_view *oc_plan_inputs(oc_plan *plan, oc_builder *builder, const oc_graph *graph,
                        const oc_plan_params *params);
// rewrite.c: the changes to the steps that depend on the device's speed.
void oc_rewrite_steps(oc_plan *plan);
// settle.c: does all the stages below, as often as it takes to pass the check.
void oc_settle_plan(oc_plan *plan, const oc_graph *graph, bool checks);
// Does those after choosing, once.
void oc_arrange_plan(oc_plan *plan);
// choose.c: gives a variant, or a place on the CPU, to each step that has no working program.
void oc_choose_variants(oc_plan *plan);
// Throws in strict mode.
void oc_note_fault(oc_plan *plan, planned_step *planned, oc_status status, const char *fault);
// A driver that has shown a fault gets only buffers, and no optional instructions.
bool oc_has_shown_fault(const oc_plan *plan);
// programs.c: gives each step on the device a program that has not failed.
void oc_plan_programs(oc_plan *plan);
// cpu_steps.c: prepares the other steps.
void oc_plan_cpu_steps(oc_plan *plan, oc_builder *builder);
// memory.c: gives memory to all that steps write, and to the inputs.
void oc_plan_memory(oc_plan *plan);
// constants.c: computes and uploads the constants, or shares those of the device's other plans.
void oc_plan_constants(oc_plan *plan, oc_builder *builder);
bool oc_is_uploaded(oc_device *device, const oc_storage *constant);
// record.c: records each run of steps on the device.
void oc_plan_commands(oc_plan *plan);

// ---- cpu_steps.c

// The step in the host's fastest variant, with no addresses yet.
oc_kernel_call oc_host_call(oc_scope *scope, const oc_step *step);
// Fetches what it reads from the device, and hands over what it writes.
oc_status oc_run_cpu_step(const oc_plan *plan, const planned_step *planned, oc_error *error);

// ---- storage.c

bool oc_uses_textures(const oc_device *device);
int oc_texel_room(const oc_storage *storage); // the most of its vectors that a texel can hold
// For a storage written in tiles of that size; all zero on a device with buffers.
texture_layout oc_texture_layout(const oc_device *device, const oc_storage *storage,
                                 int tile_pixels, int tile_groups);
// On a device with compute shaders, gives a texture to each storage that should have one.
void oc_choose_textures(oc_plan *plan);
int oc_texture_targets(texture_layout texture); // layers in one page
oc_memory_shape oc_memory_shape_of(const oc_storage *storage, texture_layout texture);

// ---- weight_hash.c

// On all the device's threads; the result does not depend on their number.
uint64_t oc_hash_weights(const oc_device *device, uint64_t seed, const void *data, size_t bytes);

// ---- record.c

// Records the steps, `repeats` times over.
oc_commands *oc_record_steps(oc_scope *scope, const oc_plan *plan, const planned_step *steps,
                             int count, int repeats);
// Records all the steps, and fetches none of their outputs.
oc_commands *oc_record_unread(oc_scope *scope, const oc_plan *plan);

// ---- run.c: for inputs and outputs, wherever they are

oc_status oc_write_placed(const oc_plan *plan, const oc_storage *storage, const void *data,
                          size_t bytes, oc_error *error);
oc_status oc_read_placed(const oc_plan *plan, const oc_storage *storage, void *data, size_t bytes,
                         oc_error *error);
oc_status oc_upload_inputs(const oc_plan *plan, oc_error *error); // those that are bound
oc_status oc_run_steps(const oc_plan *plan, oc_error *error);
// On the host this also fails if a user's kernel reads outside an input. On seeded inputs, as for
// timing, that is no mistake.
oc_status oc_run_callers_steps(const oc_plan *plan, oc_error *error);
// Null if there is no such input.
plan_input *oc_unbind_input(oc_plan *plan, int index, oc_error *error);
// With a null frame these reach the plan's memory, and otherwise that frame's parcels.
oc_status oc_upload_input(const oc_plan *plan, plan_frame *frame, const plan_input *input,
                          oc_error *error);
oc_status oc_check_guards(const oc_plan *plan, const plan_frame *frame, oc_error *error);
oc_status oc_download_output(const oc_plan *plan, const plan_frame *frame, plan_output *output,
                             oc_error *error);
void oc_forget_outputs(oc_plan *plan);

// ---- frames.c

// The same two ways. With a frame, sending may also throw in its scope.
oc_status oc_send_input(const oc_plan *plan, plan_frame *frame, const oc_storage *storage,
                        const void *data, size_t bytes, oc_error *error);
oc_status oc_receive_output(const oc_plan *plan, const plan_frame *frame, const oc_storage *storage,
                            void *data, size_t bytes, oc_error *error);
// Begins a run, so that the outputs are no longer any frame's, and says whether it must be one.
bool oc_needs_frame(oc_plan *plan);
oc_status oc_run_as_frame(oc_plan *plan, oc_error *error);
// Waits for them first. The device must not be entered.
void oc_release_frames(oc_plan *plan);

// ---- images.c

// Whether steps may read what is bound where it lies.
bool oc_is_direct(const oc_plan *plan, const plan_input *input);
oc_status oc_upload_image(const oc_plan *plan, plan_frame *frame, const plan_input *input,
                          oc_error *error);
// Gives the elements of a storage in the row layout with no gaps. They need room for all of it.
oc_status oc_read_rows(const oc_plan *plan, const plan_frame *frame, const oc_storage *storage,
                       char *elements, oc_error *error);

// ---- timing.c

// The least time that all the steps take, on seeded inputs, over that long. Throws.
double oc_time_plan(oc_plan *plan, double milliseconds);
// The least time from seeded inputs on the host to outputs there. One above `limit` is rough.
oc_status oc_time_round_trip(oc_plan *plan, double limit, double *milliseconds, oc_error *error);
oc_status oc_time_planned_step(const oc_plan *plan, const planned_step *planned,
                               double *milliseconds, oc_error *error);

// ---- describe.c

void oc_describe_steps(oc_plan *plan);
// What was done about the driver's faults; null if it has shown none.
const char *oc_plan_notice(oc_plan *plan);
