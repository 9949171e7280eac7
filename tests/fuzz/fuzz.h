// The fuzz targets are one program, with libFuzzer's entry points. --target=NAME picks one.
#pragma once

#include "compiler/compiler.h"
#include "graph/graph.h"

// What libFuzzer, or else driver.c, calls.
int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
// And what they offer: a change that knows no format.
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

// Those that were not refused.
extern int accepted_inputs;

// ---- Targets. Each is called under oc_try, and a throw is a refusal.

void fuzz_model(oc_scope *scope, oc_bytes input);
void fuzz_file(oc_scope *scope, oc_bytes input);
void fuzz_cascade(oc_scope *scope, oc_bytes input);
void fuzz_kernel(oc_scope *scope, oc_bytes input);
void fuzz_profile(oc_scope *scope, oc_bytes input);
void fuzz_cache(oc_scope *scope, oc_bytes input);

// The path of a file in memory, which holds `input` until the next call.
const char *as_file(oc_bytes input);
// These two belong to the scope. A stand-in compiles to the language, but must run no shader.
oc_device *open_stand_in(oc_scope *scope, oc_language language, const oc_profile *profile);
oc_plan *plan_in(oc_scope *scope, oc_device *device, const oc_graph *graph,
                 const oc_plan_params *params);

// ---- Mutators. Each makes one change that keeps the format, or throws.

oc_bytes mutate_onnx(oc_scope *scope, oc_bytes input);
oc_bytes mutate_tflite(oc_scope *scope, oc_bytes input);
oc_bytes mutate_text(oc_scope *scope, oc_bytes input);
