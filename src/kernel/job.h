// A call as the CPU runs it: a grid of work, which threads take in parts.
#pragma once

#include "base/scope.h"
#include "kernel/call.h"

enum {
    OC_CACHE_LINE = 64,
    OC_MOST_LINKS = 6 // jobs in a chain (device/cpu/chain.c)
};

// One `outer` of a tensor: vector (group, inner) lies `inner` vectors past `address + group *
// group_bytes`.
typedef struct oc_planes {
    char *address;
    ptrdiff_t group_bytes;
} oc_planes;

typedef struct oc_extent {
    int groups;
    int rows;
    int columns;
} oc_extent;

// A box of the grid.
typedef struct oc_part {
    int outer;
    int group;
    int row;
    int column;
    oc_extent size;
    oc_planes input; // the call's first
    oc_planes output;
} oc_part;

// Which rows of its first input a row of a job's output reads: `size` of them, from row * stride -
// pad on. All zero if the job does not say.
typedef struct oc_reach {
    int size;
    int stride;
    int pad;
    int width;         // of the input
    bool is_pointwise; // the grid is one row of all the pixels, and each reads only its own
} oc_reach;

// `scratch` is the thread's own, and starts a cache line.
typedef void oc_run_function(const struct oc_job *job, const oc_part *part, char *scratch);

// A micro-kernel's own struct begins with this. No result may depend on how the grid is cut.
typedef struct oc_job {
    const oc_kernel_call *call;
    const char *method; // for people
    oc_run_function *run;
    size_t scratch_bytes;
    int outers;
    oc_extent grid;
    oc_extent most;        // in one part; 0 for all. One of several rows must take whole rows.
    oc_extent multiple;    // where cuts fall best; 0 for anywhere
    bool is_over_pixels;   // the grid is the output's, and a part writes through its own planes
    bool shares_groups;    // threads should divide the groups between them, not the pixels
    bool keeps_groups;     // each group of the output reads only the same of the first input
    bool is_costly_to_cut; // each part repeats some work
    bool follows_memory;   // it takes its tensors' addresses from the call at each run
    int64_t cycles;        // a rough cost, which keeps a small job on one thread
    oc_reach reach;
} oc_job;

typedef struct oc_job_request {
    oc_scope *scope;
    const oc_kernel_call *call; // with addresses, and it outlives the job
    unsigned settled; // a bit for each binding that already has the values that every run sees
    bool is_plain;    // no method whose rounding differs much from the kernel's own
} oc_job_request;

// What NAME.micro.c defines for NAME.kernel.c. Null leaves the call to the gather kernel.
typedef oc_job *oc_prepare_function(const oc_job_request *request);

static inline ptrdiff_t oc_vector_bytes(const tensor *t) {
    return t->format == FORMAT_WORD ? 16 : t->format == FORMAT_HALF ? 8 : 4;
}

static inline oc_planes oc_planes_of(const tensor *t, int outer) {
    ptrdiff_t group_bytes = t->layout.inner * oc_vector_bytes(t);
    ptrdiff_t groups = (t->layout.channels + 3) / 4;
    return (oc_planes){(char *)t->memory.address + outer * groups * group_bytes, group_bytes};
}

static inline int64_t oc_first_row_read(const oc_job *job, int row) {
    return (int64_t)row * job->reach.stride - job->reach.pad;
}

static inline size_t oc_whole_lines(size_t bytes) {
    return (bytes + OC_CACHE_LINE - 1) / OC_CACHE_LINE * OC_CACHE_LINE;
}

// Sets aside part of the job's scratch memory, and returns its offset.
static inline size_t oc_reserve_scratch(oc_job *job, size_t bytes) {
    size_t offset = job->scratch_bytes;
    job->scratch_bytes += oc_whole_lines(bytes) + OC_CACHE_LINE;
    return offset;
}
