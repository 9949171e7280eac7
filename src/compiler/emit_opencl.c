// OpenCL C 1.1, with no extension but Arm's dot product where the device has it. Halves go through
// vload_half and vstore_half, which need none.
#include "compiler/emit_text.h"

static const text_dialect opencl = {
    .types = {"void", "bool", "int", "uint", "float", "int4", "uint4", "float4"},
    .patterns =
        {
            [IR_BLOCK_INDEX] = "first_block + (int)get_group_id(0)",
            [IR_THREAD_INDEX] = "(int)get_local_id(0)",
            [IR_ABSOLUTE] = "fabs($0)",
            [IR_ROUND_EVEN] = "rint($0)",
            [IR_PACK_HALVES] = "pack_halves($0, $1)",
            [IR_UNPACK_HALF] = "unpack_half($0, $I)",
            [IR_DOT_BYTES] = "arm_dot(as_char4($0), as_char4($1))",
            [IR_READ_TEXTURE] = "read_imageui(binding$I, nearest, (int2)($0, $1))",
            [IR_WRITE_TEXTURE] = "write_imageui(binding0, (int2)($0, $1), $2);",
            [IR_ADD_TO_COUNTER] = "atomic_add(&counters[$0], $1);",
            [IR_BARRIER] = "barrier(CLK_LOCAL_MEM_FENCE);",
        },
    .float_suffix = "f",
    .float_from_bits = "as_float",
    .float4_from_bits = "as_float4",
    .bits_from_float = "as_uint",
    .bits4_from_float4 = "as_uint4",
    .cast_open = "(",
    .cast_close = ")",
    .has_fmin = true,
};

// The guards let a back end join several programs in one text.
static const char half_helpers[] =
    "#ifndef HALVES\n"
    "#define HALVES\n"
    "uint4 widen(uint2 pair) { return (uint4)(pair.x, pair.y, 0u, 0u); }\n"
    "uint pack_halves(float low, float high) {\n"
    "  ushort pair[2];\n"
    "  vstore_half_rte(low, 0, (__private half *)pair);\n"
    "  vstore_half_rte(high, 1, (__private half *)pair);\n"
    "  return (uint)pair[0] | (uint)pair[1] << 16;\n"
    "}\n"
    "float unpack_half(uint pair, int which) {\n"
    "  ushort bits = (ushort)(pair >> (16 * which));\n"
    "  return vload_half(0, (const __private half *)&bits);\n"
    "}\n"
    "#endif\n";
static const char sampler[] =
    "#ifndef SAMPLER\n"
    "#define SAMPLER\n"
    "__constant sampler_t nearest =\n"
    "    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;\n"
    "#endif\n";

void oc_emit_opencl(const ir_program *program, oc_text *text) {
    static const char *const items[] = {"uint", "uint", "uint2", NULL, "uint4"};
    oc_scope *scope = program->scope;
    if (program->has_opcode[IR_DOT_BYTES])
        oc_append(scope, text,
                  "#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable\n");
    if (program->has_opcode[IR_READ_TEXTURE])
        oc_append(scope, text, "%s", sampler);
    if (ir_uses_halves(program))
        oc_append(scope, text, "%s", half_helpers);
    // No reqd_work_group_size: with it some drivers fail the build instead of stating their limit.
    oc_append(scope, text, "__kernel void run(\n");
    for (int slot = 0; slot < program->binding_count; slot++) {
        if (program->lane_bits[slot])
            oc_append(scope, text, "    __%s_only image2d_t binding%d,\n", slot ? "read" : "write",
                      slot);
        else
            oc_append(scope, text, "    __global %s%s *restrict binding%d,\n", slot ? "const " : "",
                      items[program->buffer_words[slot]], slot);
    }
    oc_append(scope, text, "    int first_block) {\n");
    if (program->shared_vectors)
        oc_append(scope, text, "  __local uint4 exchange[%d];\n", program->shared_vectors);
    if (program->counters)
        oc_append(scope, text, "  __local uint counters[%d];\n", program->counters);
    oc_print_body(program, &opencl, text);
    oc_append(scope, text, "}\n");
}
