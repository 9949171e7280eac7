#include "fuzz/fuzz.h"

#include "base/numbers.h"
#include "support/extremes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPTION "--target="

enum {
    LARGEST_ALLOCATION = 5 << 20,
    MOST_MUTATED_BYTES = 16 << 10, // libFuzzer does not time a mutator, and ours are not linear
    MODEL_ALLOCATIONS = 10000
};

typedef struct target {
    const char *name;
    void (*test)(oc_scope *scope, oc_bytes input);
    oc_bytes (*mutate)(oc_scope *scope, oc_bytes input);
    int changes_a_blind_one; // that knows no format
} target;

static const target targets[] = {
    {"onnx", fuzz_model, mutate_onnx, 12},    {"tflite", fuzz_model, mutate_tflite, 8},
    {"file", fuzz_file, mutate_text, 2},      {"cascade", fuzz_cascade, mutate_text, 8},
    {"kernel", fuzz_kernel, mutate_text, 12}, {"profile", fuzz_profile, mutate_text, 8},
    {"cache", fuzz_cache, mutate_text, 2},
};
static const target *chosen;
static int64_t allocations_left = INT64_MAX;
int accepted_inputs;

typedef struct trial {
    oc_scope scope;
    oc_bytes bytes;
} trial;

static bool may_allocate(size_t count, size_t size) {
    return allocations_left-- > 0 && (size == 0 || count <= LARGEST_ALLOCATION / size);
}

// A few bytes may rightly ask for a gigabyte or for thousands of steps, which would take the time
// of many inputs. So the linker puts these in place of malloc and calloc.
// NOLINTBEGIN(bugprone-reserved-identifier)
void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t size);
void *__wrap_malloc(size_t bytes);
void *__wrap_calloc(size_t count, size_t size);

void *__wrap_malloc(size_t bytes) {
    return may_allocate(1, bytes) ? __real_malloc(bytes) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
    return may_allocate(count, size) ? __real_calloc(count, size) : NULL;
}
// NOLINTEND(bugprone-reserved-identifier)

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    for (int i = 1; i < *count; i++)
        for (int k = 0; k < OC_COUNT(targets); k++)
            if (!strncmp((*arguments)[i], OPTION, strlen(OPTION)) &&
                !strcmp((*arguments)[i] + strlen(OPTION), targets[k].name))
                chosen = &targets[k];
    if (chosen)
        return 0;
    fputs("give " OPTION " and one of:", stderr);
    for (int k = 0; k < OC_COUNT(targets); k++)
        fprintf(stderr, " %s", targets[k].name);
    fputc('\n', stderr);
    exit(2);
}

static void test(void *context) {
    trial *job = context;
    chosen->test(&job->scope, job->bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    trial job = {.bytes = {data, size}};
    oc_error error = {0};
    seed_choices(size);
    allocations_left = chosen->test == fuzz_model ? MODEL_ALLOCATIONS : INT64_MAX;
    oc_status status = oc_try(&job.scope, test, &job, &error);
    allocations_left = INT64_MAX;
    oc_scope_release(&job.scope);
    if (status != OC_OK && !*error.message)
        abort();
    accepted_inputs += status == OC_OK;
    return 0;
}

static void mutate(void *context) {
    trial *job = context;
    do
        job->bytes = chosen->mutate(&job->scope, job->bytes);
    while (choose(3) == 0 && job->bytes.size <= MOST_MUTATED_BYTES);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    seed_choices(seed);
    trial job = {.bytes = {data, size}};
    if (choose(chosen->changes_a_blind_one) && oc_try(&job.scope, mutate, &job, NULL) == OC_OK &&
        job.bytes.size > 0 && job.bytes.size <= capacity)
        memmove(data, job.bytes.data, size = job.bytes.size);
    else
        size = LLVMFuzzerMutate(data, size, capacity);
    oc_scope_release(&job.scope);
    return size;
}
