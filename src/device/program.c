#include "base/hash.h"
#include "device/device.h"

#include <stdlib.h>
#include <string.h>

void oc_program_fail(oc_program *program, oc_status status, const char *format, ...) {
    oc_error error;
    va_list arguments;
    va_start(arguments, format);
    oc_fail_va(&error, status, format, arguments);
    va_end(arguments);
    free(program->log);
    program->log = strdup(error.message);
    program->status = status;
}

static void destroy_program(void *resource) {
    oc_program *program = resource;
    program->device->backend->destroy_program(program);
    free(program->log);
}

oc_program *oc_program_reserve(oc_scope *scope, oc_device *device, const oc_kernel_call *call) {
    oc_program *program = oc_allocate(scope, 1, device->backend->program_bytes);
    *program = (oc_program){.device = device, .call = *call};
    program->call.params = oc_copy(scope, call->params, call->params_bytes);
    for (int slot = 0; slot < oc_call_binding_count(call); slot++)
        oc_call_binding(&program->call, slot)->memory.slot = slot;
    oc_defer(scope, destroy_program, program);
    return program;
}

typedef struct compilation {
    oc_scope *scope;
    oc_program *program;
    oc_error error;
} compilation;

static void compile(void *context) {
    const compilation *job = context;
    oc_program *program = job->program;
    program->shader = oc_compile(job->scope, &program->call, program->device->backend->language);
}

static void try_to_compile(void *jobs, size_t index) {
    compilation *job = (compilation *)jobs + index;
    oc_try(job->scope, compile, job, &job->error);
}

void oc_programs_compile(oc_scope *scope, oc_device *device, oc_program *const *programs,
                         int count) {
    if (!oc_has_shaders(device->backend->language))
        return;
    oc_scope *scratch = oc_subscope(scope);
    compilation *jobs = OC_NEW(scratch, compilation, count);
    for (int i = 0; i < count; i++) {
        jobs[i].scope = oc_subscope(scope);
        jobs[i].program = programs[i];
    }
    pthreadpool_parallelize_1d(device->threads, try_to_compile, jobs, count,
                               PTHREADPOOL_FLAG_YIELD_WORKERS);
    for (int i = 0; i < count; i++)
        if (jobs[i].error.status != OC_OK)
            oc_throw(scope, jobs[i].error.status, "%s", jobs[i].error.message);
    oc_scope_release(scratch);
}

oc_program *oc_program_create(oc_scope *scope, oc_device *device, const oc_kernel_call *call) {
    oc_program *program = oc_program_reserve(scope, device, call);
    oc_programs_compile(scope, device, &program, 1);
    return program;
}

static uint64_t key_of(const oc_program *program) {
    return oc_hash(0, program->shader.code, program->shader.code_bytes);
}

void oc_program_fetch(oc_scope *scope, oc_program *program) {
    if (program->device->backend->save_program)
        program->binary = oc_cache_get(scope, &program->device->cache, key_of(program));
}

void oc_program_store(oc_scope *scope, oc_program *program) {
    oc_device *device = program->device;
    if (program->is_from_binary || program->is_stored || !device->backend->save_program ||
        !device->cache.folder[0])
        return;
    program->is_stored = true;
    oc_scope *scratch = oc_subscope(scope);
    oc_blob binary = device->backend->save_program(scratch, program);
    if (binary.bytes > 0)
        oc_cache_put(&device->cache, key_of(program), binary);
    oc_scope_release(scratch);
}

static void check_limit(oc_program *program, const char *what, int64_t needed, int64_t limit) {
    if (program->status == OC_OK && limit && needed > limit)
        oc_program_fail(program, OC_UNSUPPORTED, "it needs %lld %s, and the limit is %lld",
                        (long long)needed, what, (long long)limit);
}

static void check_device_limits(oc_program *program) {
    const oc_limits *limits = &program->device->info.limits;
    const oc_shader *shader = &program->shader;
    if (shader->target_count == 0 && limits->group_threads &&
        shader->threads > limits->group_threads) {
        check_limit(program, "threads in a work-group", shader->threads, limits->group_threads);
        program->thread_limit = limits->group_threads;
    }
    check_limit(program, "bytes of shared memory", shader->shared_bytes, limits->shared_bytes);
    check_limit(program, "bindings", shader->binding_count, limits->bindings);
    check_limit(program, "render targets", shader->target_count, limits->render_targets);
    check_limit(program, "loop iterations", shader->loop_iterations, limits->loop_iterations);
}

static void check_own_limit(oc_program *program) {
    int lowered = program->device->info.limits.kernel_threads;
    if (program->status == OC_OK && program->shader.target_count == 0 && lowered &&
        (!program->thread_limit || lowered < program->thread_limit))
        program->thread_limit = lowered;
    check_limit(program, "threads in a work-group", program->shader.threads, program->thread_limit);
}

void oc_programs_build(oc_scope *scope, oc_device *device, oc_program *const *programs, int count) {
    oc_program **admitted = OC_NEW(scope, oc_program *, count);
    int admitted_count = 0;
    for (int i = 0; i < count; i++) {
        check_device_limits(programs[i]);
        if (programs[i]->status == OC_OK)
            admitted[admitted_count++] = programs[i];
    }
    device->backend->build_programs(device, admitted, admitted_count);
    for (int i = 0; i < admitted_count; i++)
        check_own_limit(admitted[i]);
}
