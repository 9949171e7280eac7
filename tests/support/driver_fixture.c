#include "support/driver_fixture.h"

#include "base/numbers.h"
#include "compiler/emit_spirv.h"

#include <stdlib.h>
#include <string.h>

// The validation layer loses memory of its own for each shader. A Vulkan object that is never
// destroyed is one of its findings, so this hides none of ours.
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
    return "leak:libVkLayer_khronos_validation.so";
}

static const char *const step_code[] = {
    [OC_LANGUAGE_OPENCL_C] =
        "kernel void run(global uint *output, global const uint *input, int first_block) {\n"
        "    int block = first_block + get_group_id(0);\n"
        "    int word = block * 64 + get_local_id(0);\n"
        "    output[word] = 3u * input[word] + block;\n"
        "}\n",
    [OC_LANGUAGE_GLSL_COMPUTE] =
        "#version 310 es\n"
        "layout(local_size_x = 64) in;\n"
        "layout(std430, binding = 0) writeonly buffer b0 { uint outputs[]; };\n"
        "layout(std430, binding = 1) readonly buffer b1 { uint inputs[]; };\n"
        "uniform int first_block;\n"
        "void main() {\n"
        "    uint block = uint(first_block) + gl_WorkGroupID.x;\n"
        "    uint word = block * 64u + gl_LocalInvocationID.x;\n"
        "    outputs[word] = 3u * inputs[word] + block;\n"
        "}\n",
    [OC_LANGUAGE_GLSL_FRAGMENT] =
        "#version 300 es\n"
        "precision highp int;\n"
        "uniform highp usampler2DArray binding1;\n"
        "uniform int first_block;\n"
        "layout(location = 0) out uvec4 target;\n"
        "void main() {\n"
        "    int block = first_block + int(gl_FragCoord.y);\n"
        "    ivec3 texel = ivec3(int(gl_FragCoord.x), block % 3, block / 3);\n"
        "    target = 3u * texelFetch(binding1, texel, 0) + uint(block);\n"
        "}\n",
};

#ifndef OC_WITHOUT_VULKAN
static oc_text step_module(oc_scope *scope) {
    ir_program ir;
    ir_start(&ir, scope);
    ir.threads = GRID_WIDTH;
    ir.binding_count = 2;
    ir.buffer_words[0] = ir.buffer_words[1] = 1;
    ir_range any = {0, INT16_MAX};
    ir_value block = ir_bounded(&ir, (ir_operation){IR_BLOCK_INDEX, IR_INT, 0, {0}}, any);
    ir_value thread = ir_bounded(&ir, (ir_operation){IR_THREAD_INDEX, IR_INT, 0, {0}}, any);
    ir_value row = ir_binary(&ir, IR_MULTIPLY, block, ir_constant(&ir, IR_INT, GRID_WIDTH));
    ir_value word = ir_binary(&ir, IR_ADD, row, thread);
    ir_value value = ir_append(&ir, (ir_operation){IR_READ_BUFFER, IR_UINT4, 1, {word}});
    value = ir_binary(&ir, IR_MULTIPLY, value, ir_constant(&ir, IR_UINT, 3));
    value = ir_binary(&ir, IR_ADD, value, ir_convert(&ir, IR_UINT, block));
    ir_append(&ir, (ir_operation){IR_WRITE_BUFFER, IR_VOID, 0, {word, value}});
    ir_finish(&ir);
    oc_text module;
    oc_emit_spirv(&ir, &module);
    return module;
}
#endif

static oc_text step_text(fixture *f) {
    oc_language language = f->device->backend->language;
#ifndef OC_WITHOUT_VULKAN
    if (language == OC_LANGUAGE_SPIRV)
        return step_module(&f->scope);
#endif
    oc_text text = {0};
    oc_append(&f->scope, &text, "%s", step_code[language]);
    return text;
}

oc_device *open_test_device(const char *name) {
    oc_error error = {0};
    oc_device *device = oc_device_open(&(oc_device_params){.name = name}, &error);
    assert_ok(error.status, error);
    return device;
}

typedef struct fixture_call {
    fixture fixture;
    void (*body)(fixture *);
} fixture_call;

static void call_body(void *context) {
    fixture_call *call = context;
    call->body(&call->fixture);
}

void run_fixture(oc_device *device, void (*body)(fixture *)) {
    fixture_call call = {{.device = device}, body};
    oc_error error;
    assert_ok(oc_device_enter(device, &error), error);
    oc_status status = oc_try(&call.fixture.scope, call_body, &call, &error);
    oc_scope_release(&call.fixture.scope);
    oc_device_leave(device);
    assert_ok(status, error);
}

void run_fixture_on(const char *device_name, void (*body)(fixture *)) {
    oc_device *device = open_test_device(device_name);
    run_fixture(device, body);
    oc_device_close(device);
}

void assert_mentions(const char *text, const char *part) {
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" is not in \"%s\"", part, text ? text : "");
}

static bool uses_textures(const fixture *f) {
    return f->device->backend->language == OC_LANGUAGE_GLSL_FRAGMENT;
}

oc_memory *create_grid(fixture *f, oc_memory_use use) {
    oc_memory_shape buffer = {.bytes = GRID_WORDS * sizeof(uint32_t)};
    oc_memory_shape texture = {buffer.bytes, GRID_WIDTH, GRID_BLOCKS / 2, 2, 1, false};
    return oc_memory_create(&f->scope, f->device, uses_textures(f) ? texture : buffer, use);
}

static void destroy_step_program(void *resource) {
    oc_program *program = resource;
    program->device->backend->destroy_program(program);
    free(program->log);
}

oc_program *create_step_program(fixture *f) {
    oc_text code = step_text(f);
    oc_program *program = oc_allocate(&f->scope, 1, f->device->backend->program_bytes);
    *program = (oc_program){
        .device = f->device,
        .call.input_count = 1,
        .shader = {.code = code.chars,
                   .code_bytes = code.length,
                   .threads = GRID_WIDTH,
                   .binding_count = 2,
                   .target_count = uses_textures(f)},
    };
    oc_defer(&f->scope, destroy_step_program, program);
    return program;
}

oc_program *build_step_program(fixture *f) {
    oc_program *program = create_step_program(f);
    oc_programs_build(&f->scope, f->device, &program, 1);
    if (program->status != OC_OK)
        fail_msg("%s", program->log);
    return program;
}

oc_commands *record_chain(fixture *f, oc_memory *const *grids, int grid_count) {
    static const int cuts[] = {0, 1, 3, 5, GRID_BLOCKS};
    oc_program *program = build_step_program(f);
    OC_LIST(oc_dispatch) dispatches = {0};
    for (int grid = 1; grid < grid_count; grid++)
        for (int cut = 1; cut < OC_COUNT(cuts); cut++)
            OC_PUSH(&f->scope, dispatches,
                    {.program = program,
                     .bindings = {grids[grid], grids[grid - 1]},
                     .first_block = cuts[cut - 1],
                     .block_count = cuts[cut] - cuts[cut - 1],
                     .flushes = cut == 2});
    return oc_commands_record(&f->scope, f->device, dispatches.items, dispatches.count);
}

static void fill_grid(uint32_t *words, uint32_t seed, int steps) {
    for (uint32_t i = 0; i < GRID_WORDS; i++) {
        words[i] = (seed + i) * 2654435761U;
        for (int step = 0; step < steps; step++)
            words[i] = 3 * words[i] + i / GRID_WIDTH;
    }
}

void write_seeded_grid(fixture *f, oc_memory *grid, uint32_t seed) {
    uint32_t words[GRID_WORDS];
    fill_grid(words, seed, 0);
    oc_check(&f->scope, oc_memory_write(grid, words, sizeof words, f->scope.error));
}

bool grid_is_stepped(fixture *f, oc_memory *grid, uint32_t seed, int steps) {
    uint32_t expected[GRID_WORDS];
    uint32_t actual[GRID_WORDS];
    fill_grid(expected, seed, steps);
    oc_check(&f->scope, oc_memory_read(grid, actual, sizeof actual, f->scope.error));
    return !memcmp(actual, expected, sizeof actual);
}

void check_short_chain(fixture *f) {
    oc_memory *grids[] = {create_grid(f, OC_MEMORY_INPUT), create_grid(f, OC_MEMORY_WORKING),
                          create_grid(f, OC_MEMORY_OUTPUT)};
    oc_commands *commands = record_chain(f, grids, OC_COUNT(grids));
    write_seeded_grid(f, grids[0], 1);
    assert_ok(oc_commands_submit(commands, &f->error), f->error);
    assert_true(grid_is_stepped(f, grids[2], 1, 2));
}
