#include "compiler/compiler.h"

#include "compiler/emit_spirv.h"
#include "compiler/emit_text.h"
#include "compiler/specialiser.h"

typedef struct compilation {
    oc_scope scratch;
    const oc_kernel_call *call;
    oc_language language;
    oc_shader shader;
} compilation;

static void (*const emitters[])(const ir_program *program, oc_text *text) = {
    [OC_LANGUAGE_OPENCL_C] = oc_emit_opencl,
    [OC_LANGUAGE_GLSL_COMPUTE] = oc_emit_glsl_compute,
    [OC_LANGUAGE_GLSL_FRAGMENT] = oc_emit_glsl_fragment,
#ifndef OC_WITHOUT_VULKAN
    [OC_LANGUAGE_SPIRV] = oc_emit_spirv,
#endif
};

static const char *entry_name(const compilation *job) {
    if (job->language == OC_LANGUAGE_GLSL_FRAGMENT)
        return "run_fragment";
    if (job->call->launch.variant.matrix.threads)
        return "run_matrices";
    if (job->call->launch.variant.blocks)
        return "run_block";
    return job->call->launch.variant.slices > 1 ? "run_cooperative" : "run_gather";
}

static void compile(void *context) {
    compilation *job = context;
    oc_scope *scope = &job->scratch;
    const oc_kernel_call *call = job->call;
    const token *tokens = oc_tokenise(scope, call->kernel);
    const kernel_function *entry = oc_parse_kernel(scope, tokens, entry_name(job));
    if (!entry)
        oc_throw(scope, OC_INVALID, "%s has no %s; does it end with an entry header?",
                 call->kernel->path, entry_name(job));

    ir_program program;
    ir_start(&program, scope);
    program.threads = oc_call_threads(call);
    program.matrix = call->launch.variant.matrix;
    program.subgroup_threads =
        program.matrix.threads ? program.matrix.threads : call->launch.features.subgroup_threads;
    program.binding_count = oc_call_binding_count(call);
    for (int slot = 0; slot < program.binding_count; slot++) {
        const tensor *bound = oc_call_binding((oc_kernel_call *)call, slot);
        program.lane_bits[slot] = bound->texture.has_lanes ? 8 * oc_format_words(bound->format) : 0;
    }
    oc_specialise(&program, entry, call, false);
    ir_finish(&program);

    oc_text text = {0};
    emitters[job->language](&program, &text);
    job->shader = (oc_shader){.code = text.chars,
                              .code_bytes = text.length,
                              .threads = program.threads,
                              .shared_bytes = program.shared_vectors * (int)sizeof(uint4) +
                                              program.counters * (int)sizeof(uint),
                              .binding_count = program.binding_count,
                              .shuffles = program.has_opcode[IR_SHUFFLE],
                              .has_byte_dots = program.has_opcode[IR_DOT_BYTES],
                              .target_count = program.target_count,
                              .loop_iterations = program.loop_iterations};
}

static void release_scratch(void *job) {
    oc_scope_release(&((compilation *)job)->scratch);
}

oc_shader oc_compile(oc_scope *scope, const oc_kernel_call *call, oc_language language) {
    compilation *job = OC_NEW(scope, compilation, 1);
    *job = (compilation){.call = call, .language = language};
    oc_defer(scope, release_scratch, job);
    oc_check(scope, oc_try(&job->scratch, compile, job, scope->error));
    job->shader.code = oc_copy(scope, job->shader.code, job->shader.code_bytes);
    release_scratch(job);
    return job->shader;
}
