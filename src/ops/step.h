// What operators are lowered to: steps, each one call of a kernel, that read and write storages.
#pragma once

#include "base/scope.h"
#include "kernel/call.h"

// One array of elements, with no shape but its layout. It is written once.
typedef struct oc_storage {
    oc_type type;
    int format;
    tensor_layout layout;
    int number;               // among the builder's
    uint64_t key;             // equal keys mean equal contents, across the plans of one graph too
    struct oc_step *producer; // null for inputs and for the model's constants
    const void *data;         // on the host, once it is known; oc_evaluate reads it
    oc_scope *keeper;         // see oc_keep_result
    const struct oc_zero_padding *zero_padding; // set if it is another storage with zeros around

    // Floats that are only dequantised bytes name those, which have the same layout. Steps end up
    // reading them instead (passes/quantise.c).
    struct oc_storage *integers;
    quantisation quantised; // of `integers`; in a storage of integers, what they stand for
    const struct oc_axis_scales *axis_scales; // in place of both, where scales run along an axis

    bool is_constant; // it depends on no input
    bool is_known;    // it can be computed while planning, if need be from the values of inputs
    bool is_input;
    bool is_output;
    bool is_read_back;     // by a step on the CPU
    bool decides_shapes;   // an input whose values were used while planning
    bool stays_wide;       // see oc_keep_wide
    bool has_pairs;        // of uint32, low word first, which an output gives as uint64
    bool was_clamped;      // a 64-bit constant with values beyond 32 bits
    bool is_mapped;        // `data` is large, and lies in the model's file
    bool lacks_last_lanes; // `data` ends within a vector
    bool may_be_lost;      // 64-bit integers that come from arithmetic; see WIDE_LOST
    int capacity;          // if it is a view's count, the most that it can be
    int depth;             // the most steps between it and an input
    int evaluations;       // how often the host has computed it
    int readers;           // steps that read it, as the passes last counted
} oc_storage;

// What planning needs to know of a kernel's call. Zero suits any kernel.
typedef struct oc_step_traits {
    // The work for one output vector is `turns` x `terms` units. Slices can share the terms; 0 for
    // a kernel with no cooperative form.
    int turns;
    int terms;
    // A unit loads this many vectors for each pixel of a tile, and this many for each group. Only
    // kernels that set them gain from tiles.
    int pixel_loads;
    int group_loads;
    int group_multiple;     // if set, tile_groups must divide it
    bool has_matrix_form;   // for its first two inputs in halves
    bool any_layout;        // the parameters do not depend on the output's layout
    bool keeps_values;      // each element of the output is one of those of its inputs
    bool takes_exponential; // of its input, as a softmax does
    bool runs_every_time;   // even if all that it reads is constant
    // If set, the binding that has the output's channels and whose scale is the output's scale.
    int scaled_binding;
    // Set if the output's groups run along an image's rows, as its threads then should: the bytes
    // between the loads of neighbouring groups.
    int row_spacing;
    // If set, a tile is at most this many neighbouring pixels, which the kernel takes as rows of an
    // image. It reads a margin of so many more rows and vectors.
    int patch_rows;
    int margin_rows;
    int margin_groups;
    // If set, the kernel also has a `run_block`, which fills the output with that many work-groups.
    // They have any power of two of threads from OC_LEAST_BLOCK_THREADS to `block_threads`.
    int blocks;
    int block_threads;
    bool finishes_blocks; // that `run_block` applies an epilogue, and stores any format
    // For a user's kernel, whose arithmetic is not made to agree between devices: how far rounding
    // can move a result, as a share of the largest, and whether a result can jump at that.
    float rounding;
    bool may_jump;
} oc_step_traits;

typedef struct oc_step {
    const char *name;    // of the node that it comes from
    oc_kernel_call call; // its tensors and variant are blank until it is planned
    oc_storage *bindings[OC_MAX_BINDINGS];
    quantisation quantised[OC_MAX_BINDINGS]; // for bindings whose bytes are loaded as floats
    oc_step_traits traits;
    bool feeds_next; // only the next step reads its output, and as its first input
    int wave;        // see oc_group_in_waves; 0 where steps are not grouped
} oc_step;

typedef OC_LIST(oc_step *) oc_steps;

// No step has a thread loop more often than this; longer sums take several steps. It keeps well
// under the 65,535 iterations at which llvmpipe silently stops.
enum {
    OC_MAX_TURNS = 4096
};

// What a `run_block` can count on.
enum {
    OC_LEAST_BLOCK_THREADS = 64,
    OC_BLOCK_SHARED_BYTES = 4096
};

int64_t oc_storage_count(const oc_storage *storage);
size_t oc_storage_bytes(const oc_storage *storage);
// Without the lanes that fill the last vector.
size_t oc_element_bytes(const oc_storage *storage);
bool oc_same_layout(tensor_layout a, tensor_layout b);

// A copy of the step's call, with the layout and format of each tensor filled in.
oc_kernel_call oc_step_call(oc_scope *scope, const oc_step *step);

// `operand` is null for a stage with a constant or the kept value. The caller has seen that there
// is room.
void oc_step_add_stage(oc_step *step, epilogue_stage stage, oc_storage *operand);
// If so, whoever puts its stages after others must make the first one KEEP_VALUE.
bool oc_step_uses_kept(const oc_step *step);
// Gives a step with no epilogue the name, the output and the epilogue of another.
void oc_inherit_ending(oc_step *step, const oc_step *from);
// The stage's operand, or null.
oc_storage *oc_stage_operand(const oc_step *step, const epilogue_stage *stage);
