// A specialised kernel: one flat list of typed instructions with structured control flow, and no
// calls, arrays or structs. Every emitter prints this.
//
// A value is the number of the instruction that makes it, and is visible until the block around
// that instruction ends. Constants are visible everywhere. Variables, which start as zero, carry
// values out of blocks and round loops.
#pragma once

#include "base/map.h"
#include "kernel/call.h"

typedef enum ir_type {
    IR_VOID,
    IR_BOOL,
    IR_INT,
    IR_UINT,
    IR_FLOAT,
    IR_INT4,
    IR_UINT4,
    IR_FLOAT4,
    IR_TYPE_COUNT,
} ir_type;

static inline bool ir_is_vector(ir_type type) {
    return type >= IR_INT4;
}

static inline ir_type ir_lane_type(ir_type type) {
    return ir_is_vector(type) ? (ir_type)(type - IR_INT4 + IR_INT) : type;
}

static inline ir_type ir_vector_type(ir_type lane_type) {
    return (ir_type)(lane_type - IR_INT + IR_INT4);
}

typedef enum ir_opcode {
    IR_NOTHING,  // removed
    IR_CONSTANT, // a scalar; `immediate` holds its bits
    IR_BLOCK_INDEX,
    IR_THREAD_INDEX,
    IR_HIDDEN_ZERO, // an int or a uint that the driver cannot know: the sign of first_block

    // Both operands have the result's type. Only floats and unsigned integers are divided.
    IR_ADD,
    IR_SUBTRACT,
    IR_MULTIPLY,
    IR_DIVIDE,
    IR_REMAINDER,
    IR_AND, // of bits or of bools; so for IR_OR
    IR_OR,
    IR_XOR,
    IR_SHIFT_LEFT,
    IR_SHIFT_RIGHT,
    IR_MINIMUM,
    IR_MAXIMUM,

    // Of two scalar numbers.
    IR_LESS,
    IR_LESS_EQUAL,
    IR_EQUAL,
    IR_NOT_EQUAL,

    // Of one float; IR_NEGATE of a float4 too.
    IR_NEGATE,
    IR_ABSOLUTE,
    IR_FLOOR,
    IR_CEILING,
    IR_ROUND_EVEN,
    IR_SQUARE_ROOT,
    IR_EXP,
    IR_LOG,
    IR_SINE,
    IR_COSINE,
    IR_TANH,

    IR_SELECT,      // bool, if true, if false
    IR_COPY,        // with a narrower range
    IR_CONVERT,     // among int, uint and float scalars
    IR_BITCAST,     // between uint and float, or their vectors
    IR_MAKE_VECTOR, // four scalars
    IR_LANE,        // number `immediate` of a vector
    IR_PACK_HALVES,
    IR_UNPACK_HALF, // `immediate` 0 for the low half, 1 for the high
    IR_DOT_BYTES,   // of two uints, as four signed bytes each

    // Memory moves uint4s. `immediate` is the binding, or the render target.
    IR_READ_BUFFER,  // index
    IR_READ_TEXTURE, // x, y, layer
    IR_READ_INPUT,   // only in a routine: two int4s, line, column; slot | form << 8
    IR_READ_SHARED,  // index
    IR_SHUFFLE,      // value, and the bits in which its thread's number differs from this one's
    IR_READ_COUNTER, // index; counters are single uints in shared memory
    IR_LOAD,         // of variable `immediate`

    // The rest make no value, but for IR_LOOP.
    IR_WRITE_BUFFER,  // index, value
    IR_WRITE_TEXTURE, // x, y, value; of binding 0
    IR_WRITE_TARGET,  // value
    IR_WRITE_SHARED,  // index, value
    IR_WRITE_COUNTER,
    IR_ADD_TO_COUNTER, // atomically
    // `immediate` has the slots of the matrices; see ir_matrix_slot. The three that write a matrix
    // are in the order of the roles.
    IR_LOAD_LEFT_MATRIX, // index in shared memory, stride
    IR_LOAD_RIGHT_MATRIX,
    IR_MULTIPLY_MATRICES,
    IR_STORE_MATRIX, // index, stride
    IR_BARRIER,
    IR_STORE, // value, to variable `immediate`
    IR_IF,    // bool; always followed by an IR_ELSE and an IR_END_IF
    IR_ELSE,
    IR_END_IF,
    IR_LOOP,  // begin, end, step; its value is the int counter, which runs while below the end
    IR_BREAK, // the last instruction of its block
    IR_END_LOOP,
    IR_OPCODE_COUNT,
} ir_opcode;

// Matrices are not values: each role has numbered slots, and sums start as zero.
enum {
    IR_MATRIX_LEFT,
    IR_MATRIX_RIGHT,
    IR_MATRIX_SUM,
    IR_MATRIX_ROLES,
    IR_MAX_MATRICES = 16,
};

static inline uint32_t ir_matrix_slot(uint32_t immediate, int role) {
    return immediate >> 8 * role & 255;
}

typedef int ir_value; // 0 for none

typedef struct ir_operation {
    ir_opcode opcode;
    ir_type type;
    uint32_t immediate;
    ir_value operands[4];
} ir_operation;

typedef struct ir_range {
    int64_t lowest;
    int64_t highest;
} ir_range;

typedef struct ir_instruction {
    ir_operation operation;
    ir_range range; // of an int or uint scalar
    ir_value block; // the IR_IF, IR_ELSE or IR_LOOP that it is directly in
    bool is_closed; // of those three: the block has ended
    int uses;       // after ir_finish
} ir_instruction;

typedef struct ir_variable {
    ir_type type;
    bool is_used; // after ir_finish
} ir_variable;

typedef struct ir_program {
    oc_scope *scope;
    OC_LIST(ir_instruction) instructions;
    OC_LIST(ir_variable) variables;
    oc_map known; // operation -> its value
    ir_value block;
    const struct token *users_statement; // in a user's kernel, the latest of its own

    int threads;
    int subgroup_threads;
    matrix_unit matrix;
    int binding_count;
    int buffer_words[OC_MAX_BINDINGS]; // of one item; 0 for a binding that is no buffer or unused
    int lane_bits[OC_MAX_BINDINGS];    // of a compute shader's texture; 0 for any other binding
    int target_count;
    int shared_vectors;
    int counters;
    // After ir_finish:
    bool has_opcode[IR_OPCODE_COUNT];
    int64_t loop_iterations;
} ir_program;

static inline const ir_operation *ir_at(const ir_program *program, ir_value value) {
    return &program->instructions.items[value].operation;
}

static inline ir_range ir_range_of(const ir_program *program, ir_value value) {
    return program->instructions.items[value].range;
}

static inline bool ir_is_constant(const ir_program *program, ir_value value) {
    return ir_at(program, value)->opcode == IR_CONSTANT;
}

static inline bool ir_uses_halves(const ir_program *program) {
    for (int slot = 0; slot < program->binding_count; slot++)
        if (program->buffer_words[slot] == 2)
            return true;
    return program->has_opcode[IR_PACK_HALVES] || program->has_opcode[IR_UNPACK_HALF];
}

// ---- ir.c: instructions as they are given

void ir_start(ir_program *program, oc_scope *scope);
// Reuses an equal instruction that is visible, unless the opcode reads what can change or has an
// effect. Opens and closes blocks.
ir_value ir_append(ir_program *program, ir_operation operation);
ir_value ir_constant(ir_program *program, ir_type type, uint32_t bits);
// An int that is known to lie in `range`.
ir_value ir_bounded(ir_program *program, ir_operation operation, ir_range range);
int ir_add_variable(ir_program *program, ir_type type);
// Dissolves the IR_IF that has just ended, so that both its branches always run.
void ir_flatten_if(ir_program *program, ir_value start, ir_value middle);

// ---- ir_range.c

ir_range ir_infer_range(const ir_program *program, const ir_operation *operation);
// Whether the ranges of two ints leave open that the operation overflows.
bool ir_may_wrap(const ir_program *program, ir_opcode opcode, ir_value a, ir_value b);
int64_t ir_most_trips(const ir_program *program, const ir_operation *loop);

// ---- ir_fold.c: instructions as simple as they can be made

// A scalar beside a vector is repeated. Signed division is allowed.
ir_value ir_binary(ir_program *program, ir_opcode opcode, ir_value a, ir_value b);
// For two scalars. Ints that may overflow, which OpenCL C leaves undefined, go through uints.
ir_value ir_wrapping(ir_program *program, ir_opcode opcode, ir_value a, ir_value b);
ir_value ir_negate_floats(ir_program *program, ir_value value);
ir_value ir_not(ir_program *program, ir_value condition);
ir_value ir_select(ir_program *program, ir_value condition, ir_value if_true, ir_value if_false);
ir_value ir_convert(ir_program *program, ir_type type, ir_value value);
ir_value ir_bitcast(ir_program *program, ir_type type, ir_value value);
ir_value ir_make_vector(ir_program *program, const ir_value lanes[4]);
ir_value ir_lane(ir_program *program, ir_value vector, int lane);

// ---- ir_minus.c

// The same value, for a min, a max, a comparison of order or a variable.
ir_value ir_hide_minus(ir_program *program, ir_value value);

// ---- ir_finish.c

// Removes what has no effect, and counts what remains.
void ir_finish(ir_program *program);
