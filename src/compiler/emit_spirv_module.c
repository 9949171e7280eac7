#include "compiler/emit_spirv_module.h"

#include <limits.h>
#include <string.h>

enum {
    VERSION_1_0 = 0x10000,
    MOST_DECLARED_OPERANDS = 4,
};

static void push_words(spirv_module *module, spirv_section section, const uint32_t *words,
                       int count) {
    for (int i = 0; i < count; i++)
        OC_PUSH(module->scope, module->sections[section], words[i]);
}

static void begin(spirv_module *module, spirv_section section, SpvOp opcode, int operand_count) {
    OC_PUSH(module->scope, module->sections[section],
            (uint32_t)(1 + operand_count) << SpvWordCountShift | opcode);
}

void spirv_put(spirv_module *module, spirv_section section, SpvOp opcode, const uint32_t *operands,
               int count) {
    begin(module, section, opcode, count);
    push_words(module, section, operands, count);
}

void spirv_put_named(spirv_module *module, SpvOp opcode, const uint32_t *before, int before_count,
                     const char *name, const uint32_t *after, int after_count) {
    int name_count = (int)strlen(name) / 4 + 1;
    uint32_t *packed = OC_NEW(module->scope, uint32_t, name_count);
    for (int i = 0; name[i]; i++)
        packed[i / 4] |= (uint32_t)name[i] << CHAR_BIT * (i % 4);
    begin(module, SPIRV_PREAMBLE, opcode, before_count + name_count + after_count);
    push_words(module, SPIRV_PREAMBLE, before, before_count);
    push_words(module, SPIRV_PREAMBLE, packed, name_count);
    push_words(module, SPIRV_PREAMBLE, after, after_count);
}

spirv_id spirv_define(spirv_module *module, spirv_section section, SpvOp opcode, spirv_id type,
                      const uint32_t *operands, int count) {
    spirv_id id = spirv_new_id(module);
    int has_type = type != 0;
    begin(module, section, opcode, has_type + 1 + count);
    push_words(module, section, &type, has_type);
    push_words(module, section, &id, 1);
    push_words(module, section, operands, count);
    return id;
}

static spirv_id declare(spirv_module *module, SpvOp opcode, spirv_id type, const uint32_t *operands,
                        int count) {
    uint32_t key[2 + MOST_DECLARED_OPERANDS] = {opcode, type};
    for (int i = 0; i < count; i++)
        key[2 + i] = operands[i];
    void **place = oc_map_place(module->scope, &module->declared, key, sizeof key);
    if (!*place) {
        spirv_id id = spirv_define(module, SPIRV_DECLARATIONS, opcode, type, operands, count);
        *place = oc_copy(module->scope, &id, sizeof id);
    }
    return *(spirv_id *)*place;
}

static spirv_id declare_type(spirv_module *module, ir_type type) {
    if (ir_is_vector(type))
        return spirv_vector_type(module, ir_lane_type(type), 4);
    if (type == IR_FLOAT)
        return declare(module, SpvOpTypeFloat, 0, SPIRV_WORDS(32));
    if (type == IR_INT || type == IR_UINT)
        return declare(module, SpvOpTypeInt, 0, SPIRV_WORDS(32, type == IR_INT));
    return declare(module, type == IR_BOOL ? SpvOpTypeBool : SpvOpTypeVoid, 0, NULL, 0);
}

spirv_id spirv_type(spirv_module *module, ir_type type) {
    if (!module->types[type])
        module->types[type] = declare_type(module, type);
    return module->types[type];
}

spirv_id spirv_vector_type(spirv_module *module, ir_type lane_type, int lanes) {
    spirv_id lane = spirv_type(module, lane_type);
    return lanes == 1 ? lane : declare(module, SpvOpTypeVector, 0, SPIRV_WORDS(lane, lanes));
}

spirv_id spirv_pointer_type(spirv_module *module, SpvStorageClass storage, spirv_id pointee) {
    return declare(module, SpvOpTypePointer, 0, SPIRV_WORDS(storage, pointee));
}

spirv_id spirv_constant(spirv_module *module, ir_type type, uint32_t bits) {
    spirv_id type_id = spirv_type(module, type);
    if (type == IR_BOOL)
        return declare(module, bits ? SpvOpConstantTrue : SpvOpConstantFalse, type_id, NULL, 0);
    if (!ir_is_vector(type))
        return declare(module, SpvOpConstant, type_id, &bits, 1);
    spirv_id lane = spirv_constant(module, ir_lane_type(type), bits);
    return declare(module, SpvOpConstantComposite, type_id, SPIRV_WORDS(lane, lane, lane, lane));
}

void spirv_finish(const spirv_module *module, oc_text *text) {
    const uint32_t header[] = {SpvMagicNumber, module->version ? module->version : VERSION_1_0, 0,
                               module->last_id + 1, 0};
    size_t bytes = sizeof header;
    for (int i = 0; i < SPIRV_SECTION_COUNT; i++)
        bytes += module->sections[i].count * sizeof(uint32_t);
    *text = (oc_text){oc_allocate(module->scope, bytes + 1, 1), sizeof header, bytes + 1};
    memcpy(text->chars, header, sizeof header);
    for (int i = 0; i < SPIRV_SECTION_COUNT; i++) {
        size_t section_bytes = module->sections[i].count * sizeof(uint32_t);
        memcpy(text->chars + text->length, module->sections[i].items, section_bytes);
        text->length += section_bytes;
    }
}
