// Why a user's own shader does not build on a GPU.
#include "base/numbers.h"
#include "device/device.h"
#include "device/profile.h"
#include "diagnose/source_scan.h"

#include <ocellus/diagnose.h>

#include <stdio.h>
#include <string.h>

typedef struct source_job {
    oc_scope scope;
    oc_device *device;
    const char *text;
    oc_source_report *report;
    oc_source_needs needs;
    oc_source_build build;
    oc_text reasons;
} source_job;

#define EXPLAIN(job, ...)                                                                          \
    (oc_append(&(job)->scope, &(job)->reasons, __VA_ARGS__),                                       \
     oc_append(&(job)->scope, &(job)->reasons, "\n"))

const char *oc_source_device(const char *text) {
    return text && oc_kind_of_source(text) == OC_SOURCE_OPENCL ? "opencl" : "gles";
}

static void explain_version(source_job *job) {
    const oc_source_needs *needs = &job->needs;
    const char *api = job->device->info.api;
    bool has_compute = job->device->backend->language == OC_LANGUAGE_GLSL_COMPUTE;
    int offered = !has_compute ? 300 : strstr(api, "3.1") ? 310 : 320;
    if (needs->version && !needs->is_es)
        EXPLAIN(job,
                "\"#version %d\" without \"es\" is desktop GLSL; this GPU takes up to \"#version "
                "%d es\"",
                needs->version, offered);
    else if (needs->kind == OC_SOURCE_COMPUTE && !has_compute)
        EXPLAIN(job, "a compute shader needs OpenGL ES 3.1; this device has 3.0");
    else if (needs->version > offered)
        EXPLAIN(job, "it is \"#version %d es\"; this GPU takes up to %d", needs->version, offered);
    else if (needs->kind == OC_SOURCE_COMPUTE && needs->version < 310)
        EXPLAIN(job, "a compute shader must begin with \"#version 310 es\"");
    else if (needs->version >= 300 && !needs->has_version_first)
        EXPLAIN(job, "#version must be on the very first line; some drivers forgive that, and "
                     "others do not");
    else if (!needs->version && !job->build.is_built)
        EXPLAIN(job, "with no #version it counts as GLSL ES 1.00; newer shaders begin with "
                     "\"#version 300 es\"");
}

// Sources name many in case they are there, so one is to blame only if the build fails.
static void explain_extensions(source_job *job) {
    for (int i = 0; i < job->needs.extensions.count && !job->build.is_built; i++)
        if (!oc_lists_extension(job->build.extensions, job->needs.extensions.items[i]))
            EXPLAIN(job, "it asks for the extension %s, which this GPU lacks",
                    job->needs.extensions.items[i]);
}

static void explain_group(source_job *job) {
    const oc_limits *limits = &job->device->info.limits;
    const int64_t *group = job->build.group[0] ? job->build.group : job->needs.group;
    double threads = (double)group[0] * (double)group[1] * (double)group[2];
    oc_text size = {0};
    for (int axis = 0; axis < (group[2] > 1 ? 3 : 2); axis++)
        oc_append(&job->scope, &size, "%s%lld", axis ? "x" : "", (long long)group[axis]);
    const char *unit = job->needs.kind == OC_SOURCE_OPENCL ? "work-items" : "invocations";
    int64_t own_limit = job->build.thread_limit;
    if (limits->group_threads && threads > limits->group_threads) {
        EXPLAIN(job, "a %s group is %.0f %s; this GPU allows %d", size.chars, threads, unit,
                limits->group_threads);
        return;
    }
    if (own_limit && threads > (double)own_limit)
        EXPLAIN(job, "a %s group is %.0f %s; this GPU allows this kernel %lld", size.chars, threads,
                unit, (long long)own_limit);
    else if (limits->kernel_threads && threads > limits->kernel_threads)
        EXPLAIN(job, "a %s group is %.0f %s; this GPU allows some kernels only %d", size.chars,
                threads, unit, limits->kernel_threads);
    for (int axis = 0; axis < 3; axis++)
        if (job->build.axis_limits[axis] && group[axis] > job->build.axis_limits[axis])
            EXPLAIN(job, "local_size_%c is %lld; this GPU allows %lld", 'x' + axis,
                    (long long)group[axis], (long long)job->build.axis_limits[axis]);
}

static void explain_memory(source_job *job) {
    const oc_limits *limits = &job->device->info.limits;
    bool is_opencl = job->needs.kind == OC_SOURCE_OPENCL;
    int64_t bytes = is_opencl ? job->build.shared_bytes : job->needs.shared_bytes;
    if (limits->shared_bytes && bytes > limits->shared_bytes)
        EXPLAIN(job, "it takes %lld bytes of %s memory; this GPU has %d", (long long)bytes,
                is_opencl ? "local" : "shared", limits->shared_bytes);
    if (job->needs.kind == OC_SOURCE_COMPUTE && limits->group_threads &&
        job->needs.storage_blocks > limits->bindings)
        EXPLAIN(job, "it has %d storage buffers; this GPU allows %d", job->needs.storage_blocks,
                limits->bindings);
}

static void explain(source_job *job) {
    if (job->needs.kind != OC_SOURCE_OPENCL)
        explain_version(job);
    explain_extensions(job);
    explain_group(job);
    explain_memory(job);
    for (int i = 0; i < job->needs.unqualified.count && !job->build.is_built; i++) {
        const char *type = job->needs.unqualified.items[i];
        EXPLAIN(job, "%s has no default precision here; add \"precision highp %s;\"", type, type);
    }
}

static void copy_trimmed(char *to, size_t room, const char *text) {
    snprintf(to, room, "%s", text ? text : "");
    for (size_t length = strlen(to); length && to[length - 1] == '\n'; length--)
        to[length - 1] = '\0';
}

static void check_source(void *context) {
    static const char *const languages[] = {[OC_SOURCE_COMPUTE] = "GLSL ES compute shader",
                                            [OC_SOURCE_FRAGMENT] = "GLSL ES fragment shader",
                                            [OC_SOURCE_VERTEX] = "GLSL ES vertex shader",
                                            [OC_SOURCE_OPENCL] = "OpenCL C"};
    source_job *job = context;
    oc_scope *scope = &job->scope;
    const oc_backend *backend = job->device->backend;
    const char *text = oc_clean_source(scope, job->text);
    if (!text[strspn(text, " \t\n")])
        oc_throw(scope, OC_INVALID, "the source is empty");
    job->needs = oc_scan_source(scope, text);
    const char *language = languages[job->needs.kind];
    if (!backend->try_source ||
        (job->needs.kind == OC_SOURCE_OPENCL) != (backend->language == OC_LANGUAGE_OPENCL_C))
        oc_throw(scope, OC_INVALID, "device %s builds no %s; %s does", job->device->info.name,
                 language, oc_source_device(text));
    job->build = backend->try_source(scope, job->device, job->needs.kind, text);
    explain(job);
    oc_source_report *report = job->report;
    report->ok = job->build.is_built && !job->reasons.chars;
    copy_trimmed(report->language, sizeof report->language, language);
    copy_trimmed(report->log, sizeof report->log, job->build.log);
    copy_trimmed(report->reasons, sizeof report->reasons, job->reasons.chars);
}

oc_status oc_source_check(oc_device *device, const char *text, oc_source_report *report,
                          oc_error *error) {
    *report = (oc_source_report){0};
    source_job job = {.device = device, .text = text ? text : "", .report = report};
    oc_status status = oc_device_enter(device, error);
    if (status == OC_OK)
        status = oc_try(&job.scope, check_source, &job, error);
    oc_scope_release(&job.scope);
    oc_device_leave(device);
    return status;
}
