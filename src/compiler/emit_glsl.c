// GLSL ES 3.10 compute and 3.00 fragment shaders. Every precision is stated, since the defaults
// of a fragment shader are too low for indices and tensors.
#include "compiler/emit_text.h"

static const text_dialect glsl = {
    .types = {"void", "bool", "int", "uint", "float", "ivec4", "uvec4", "vec4"},
    .patterns =
        {
            [IR_ABSOLUTE] = "abs($0)",
            [IR_ROUND_EVEN] = "roundEven($0)",
            [IR_PACK_HALVES] = "packHalf2x16(vec2($0, $1))",
            [IR_UNPACK_HALF] = "unpackHalf2x16($0).$L",
            [IR_READ_TEXTURE] = "texelFetch(binding$I, ivec3($0, $1, $2), 0)",
        },
    .float_suffix = "",
    .float_from_bits = "uintBitsToFloat",
    .float4_from_bits = "uintBitsToFloat",
    .bits_from_float = "floatBitsToUint",
    .bits4_from_float4 = "floatBitsToUint",
    .cast_open = "",
    .cast_close = "",
};

static void print_start(const ir_program *program, int version, oc_text *text) {
    oc_append(program->scope, text,
              "#version %d es\n"
              "precision highp float;\n"
              "precision highp int;\n"
              "uniform int first_block;\n",
              version);
}

static void print_main(const ir_program *program, const text_dialect *dialect, oc_text *text) {
    oc_append(program->scope, text, "void main() {\n");
    oc_print_body(program, dialect, text);
    oc_append(program->scope, text, "}\n");
}

void oc_emit_glsl_compute(const ir_program *program, oc_text *text) {
    static const char *const items[] = {NULL, "uint", "uvec2", NULL, "uvec4"};
    oc_scope *scope = program->scope;
    print_start(program, 310, text);
    oc_append(scope, text, "layout(local_size_x = %d) in;\n", program->threads);
    for (int slot = 0; slot < program->binding_count; slot++)
        if (program->buffer_words[slot])
            oc_append(
                scope, text,
                "layout(std430, binding = %d) restrict %s buffer Binding%d { %s binding%d[]; };\n",
                slot, slot ? "readonly" : "writeonly", slot, items[program->buffer_words[slot]],
                slot);
    if (program->lane_bits[0])
        oc_append(scope, text,
                  "layout(rgba%dui, binding = 0) writeonly uniform highp uimage2DArray binding0;\n",
                  program->lane_bits[0]);
    for (int slot = 1; slot < program->binding_count; slot++)
        if (program->lane_bits[slot])
            oc_append(scope, text,
                      "layout(binding = %d) uniform highp usampler2DArray binding%d;\n", slot - 1,
                      slot);
    if (program->shared_vectors)
        oc_append(scope, text, "shared uvec4 exchange[%d];\n", program->shared_vectors);
    if (program->counters)
        oc_append(scope, text, "shared uint counters[%d];\n", program->counters);
    if (ir_uses_halves(program))
        oc_append(scope, text,
                  "uvec4 widen(uvec2 pair) { return uvec4(pair.x, pair.y, 0u, 0u); }\n");

    text_dialect compute = glsl;
    compute.patterns[IR_BLOCK_INDEX] = "first_block + int(gl_WorkGroupID.x)";
    compute.patterns[IR_THREAD_INDEX] = "int(gl_LocalInvocationID.x)";
    compute.patterns[IR_ADD_TO_COUNTER] = "atomicAdd(counters[$0], $1);";
    compute.patterns[IR_WRITE_TEXTURE] = "imageStore(binding0, ivec3($0, $1, 0), $2);";
    compute.patterns[IR_BARRIER] = "memoryBarrierShared(); barrier();";
    print_main(program, &compute, text);
}

void oc_emit_glsl_fragment(const ir_program *program, oc_text *text) {
    oc_scope *scope = program->scope;
    print_start(program, 300, text);
    for (int slot = 1; slot < program->binding_count; slot++)
        oc_append(scope, text, "uniform highp usampler2DArray binding%d;\n", slot);
    for (int target = 0; target < program->target_count; target++)
        oc_append(scope, text, "layout(location = %d) out uvec4 target%d;\n", target, target);

    text_dialect fragment = glsl;
    fragment.patterns[IR_BLOCK_INDEX] = "first_block + int(gl_FragCoord.y)";
    fragment.patterns[IR_THREAD_INDEX] = "int(gl_FragCoord.x)";
    fragment.patterns[IR_WRITE_TARGET] = "target$I = $0;";
    print_main(program, &fragment, text);
}
