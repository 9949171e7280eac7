// The parts of checking a plan against the host, which `verify` uses too. A storage's contents
// are its vectors in row-major order, in its own format. Everything works in a scope, and throws.
#pragma once

#include "plan/plan.h"

#include <ocellus/diagnose.h>

// ---- transfer.c: wherever the storage lives, and however a texture orders it

void *oc_download(oc_scope *scope, const oc_plan *plan, const oc_storage *storage);
void oc_upload(oc_scope *scope, const oc_plan *plan, const oc_storage *storage,
               const void *contents);

// As floats or as ints, a word that no step computes; so are both its halves.
#define OC_POISON 0xffc07eadu
void oc_poison(oc_scope *scope, oc_memory *memory);

typedef enum seeded_signs {
    SIGNS_NONE,
    SIGNS_OF_FLOATS, // to most kernels an integer is an index or a count
    SIGNS_OF_ALL,
} seeded_signs;

// Non-zero, and the same on every machine. Floats are from 0.25 to 1 in size, and integers wider
// than a byte from 1 to 8.
void *oc_seeded_contents(oc_scope *scope, const oc_storage *storage, uint64_t seed,
                         seeded_signs signs);

// ---- judge.c

typedef struct oc_judgement {
    oc_fault fault;
    double error;        // the largest difference, over the largest expected value
    int64_t wrong_count; // of lanes
    int64_t first_wrong; // among the lanes of the contents
    int64_t unjudged;    // lanes where the host's value is infinite or NaN, which GPUs treat freely
    const void *expected;
} oc_judgement;

// The value of one lane of a storage's contents.
double oc_lane_value(const oc_storage *storage, const void *contents, int64_t lane);

// Returns the call's result. `inputs` are indexed by binding.
void *oc_run_on_host(oc_scope *scope, const oc_plan *plan, oc_kernel_call call,
                     const void *const *inputs);

// Compares all that a step wrote with what the host makes of the same inputs, which are indexed
// by binding. Rounding is no fault, nor is a jump that rounding can explain.
oc_judgement oc_judge_step(oc_scope *scope, const oc_plan *plan, const oc_step *step,
                           const void *const *inputs, const void *actual);
// As "all zeros", or "wrong values in 32 of 4096 places".
const char *oc_judgement_text(oc_scope *scope, const oc_step *step, const oc_judgement *judgement);

// ---- check.c

// Runs one step, and waits. A status other than OC_OK is the driver's refusal; a device that
// is lost or out of memory throws.
oc_status oc_launch_alone(oc_scope *scope, const oc_plan *plan, const planned_step *planned,
                          oc_error *refusal);

// Runs the step's program unless it is checked already, and marks it if it fails.
bool oc_check_step(oc_plan *plan, const planned_step *planned);
// Returns whether all pass.
bool oc_check_programs(oc_plan *plan);
// Of the outputs, and of the last result that each memory holds.
uint64_t oc_hash_results(oc_scope *scope, const oc_plan *plan);
// So that a step that starts too early cannot find the right values left from the run before.
void oc_poison_results(oc_scope *scope, const oc_plan *plan);
// That hash for seeded inputs.
uint64_t oc_fingerprint(oc_plan *plan);
// Whether the recorded plan, twice, gives bit for bit what the steps give one at a time. Also
// gives the fingerprint.
bool oc_check_recording(oc_plan *plan, uint64_t *fingerprint);
