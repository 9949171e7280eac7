// The builder collects the steps that operators emit. Everything here works in its scope, and
// throws.
#pragma once

#include "base/bounds.h"
#include "base/map.h"
#include "graph/graph.h"
#include "ops/step.h"

#include <pthreadpool.h>

// See guard.h.
typedef struct oc_run_guard {
    oc_storage *flag;
    oc_status status;
    const char *message;
} oc_run_guard;

typedef struct oc_builder {
    oc_scope *scope;
    oc_scope *often_used;  // for large results of oc_evaluate; releasing it loses only time
    pthreadpool_t threads; // for computing constants
    int cpu_set;
    int max_bindings;
    // The device's trait. A step may then be of a host-only kernel that has only a micro-kernel.
    bool has_micro_kernels;
    bool sums_integers; // while set, convolutions multiply integers of 9 bits and give exact int32
    const char *node_name;
    oc_steps steps;  // those that depend on an input, each after its producers
    oc_map storages; // by key, so that nothing is computed twice
    int storage_count;
    OC_LIST(oc_run_guard) guards;
} oc_builder;

#define OC_INVALID_MODEL(builder, ...) oc_throw((builder)->scope, OC_INVALID, __VA_ARGS__)
#define OC_NOT_SUPPORTED(builder, ...) oc_throw((builder)->scope, OC_UNSUPPORTED, __VA_ARGS__)

// Row-major, with no gaps.
tensor_layout oc_plain_layout(int64_t count);

oc_storage *oc_add_storage(oc_builder *builder, oc_type type, tensor_layout layout, uint64_t key);
// `data` has `count` elements of `type`, and must outlive the builder.
oc_storage *oc_add_constant(oc_builder *builder, oc_type type, int64_t count, const void *data,
                            uint64_t key);

// A step for `oc_emit`. `params` is copied; it has no padding, and its tensors are left zero.
oc_step oc_new_step(const oc_kernel *kernel, void *params, size_t params_bytes,
                    oc_storage *const *inputs, int input_count);
#define OC_STEP(kernel_name, params, ...)                                                          \
    oc_new_step(&oc_kernel_##kernel_name, &(params), sizeof(params),                               \
                (oc_storage *[]){__VA_ARGS__},                                                     \
                sizeof((oc_storage *[]){__VA_ARGS__}) / sizeof(oc_storage *))

bool oc_reads_only_floats(const oc_step *step);

// Adds the step and returns its output. One that reads only constants is kept aside, and runs on
// the host if its result is ever needed.
oc_storage *oc_emit(oc_builder *builder, const oc_step *step, oc_type type, tensor_layout layout);

// ---- evaluate.c

// Results up to this size are kept; larger ones, weights above all, are made anew when needed.
enum {
    OC_SMALL_BYTES = 64 << 10
};

// The contents of a storage that `is_known`. They last until the subscope `scratch` is released.
const void *oc_evaluate(oc_builder *builder, oc_storage *storage, oc_scope *scratch);
// The same, computed in `room` if it is not known already; that has the storage's bytes.
const void *oc_evaluate_in(oc_builder *builder, oc_storage *storage, oc_scope *scratch, void *room);
// Saves a result for the next call of oc_evaluate, which takes `scratch` over.
void oc_keep_result(oc_storage *storage, const void *result, oc_scope *scratch);

// ---- elements.c: between the types of models and the formats of storages

// Whether the type is an integer of 64 bits.
bool oc_is_wide(oc_type type);
int oc_format_of(oc_type type);
// Whether the two differ, so that the next two calls are needed.
bool oc_needs_conversion(oc_type type);
// The nearest value that a storage of the type holds. For uint32, it is the int32 with those bits.
double oc_within_type(oc_type type, double value);
// Returns false if it had to clamp an integer to 32 bits.
bool oc_narrow_elements(oc_type type, const void *elements, int64_t count, uint32_t *words);
// Returns false if a 64-bit integer is WIDE_LOST.
bool oc_widen_elements(oc_type type, const uint32_t *words, int64_t count, void *elements);
