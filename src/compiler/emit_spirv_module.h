// Assembling a SPIR-V module, whose instructions must come in a fixed order of sections.
#pragma once

#include "compiler/ir.h"

#include <spirv/unified1/spirv.h>

typedef uint32_t spirv_id;

enum {
    SPIRV_VERSION_1_3 = 0x10300
};

typedef enum spirv_section {
    SPIRV_PREAMBLE,
    SPIRV_DECORATIONS,
    SPIRV_DECLARATIONS, // types, constants and global variables
    SPIRV_LOCALS,       // the function up to its last variable
    SPIRV_BODY,
    SPIRV_SECTION_COUNT,
} spirv_section;

typedef struct spirv_module {
    oc_scope *scope;
    OC_LIST(uint32_t) sections[SPIRV_SECTION_COUNT];
    uint32_t version; // 0 for 1.0
    spirv_id last_id;
    spirv_id types[IR_TYPE_COUNT];
    oc_map declared; // a type's or constant's words -> its id
} spirv_module;

// Operands, as two arguments: an array and its length.
#define SPIRV_WORDS(...)                                                                           \
    (const uint32_t[]){__VA_ARGS__}, (int)(sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))

static inline spirv_id spirv_new_id(spirv_module *module) {
    return ++module->last_id;
}

void spirv_put(spirv_module *module, spirv_section section, SpvOp opcode, const uint32_t *operands,
               int count);
// An instruction whose operands go on with a string, and then with more words.
void spirv_put_named(spirv_module *module, SpvOp opcode, const uint32_t *before, int before_count,
                     const char *name, const uint32_t *after, int after_count);
// An instruction with a new id, which it returns. `type` is 0 where the result is itself a type.
spirv_id spirv_define(spirv_module *module, spirv_section section, SpvOp opcode, spirv_id type,
                      const uint32_t *operands, int count);

// These declare each thing once.
spirv_id spirv_type(spirv_module *module, ir_type type);
spirv_id spirv_vector_type(spirv_module *module, ir_type lane_type, int lanes); // 1 is the scalar
spirv_id spirv_pointer_type(spirv_module *module, SpvStorageClass storage, spirv_id pointee);
// A vector has `bits` in every lane.
spirv_id spirv_constant(spirv_module *module, ir_type type, uint32_t bits);

void spirv_finish(const spirv_module *module, oc_text *text);
