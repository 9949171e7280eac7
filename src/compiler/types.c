#include "base/numbers.h"
#include "compiler/parser.h"

#include <string.h>

enum {
    MAX_CELLS = 1 << 14
};

#define VALUE_TYPE(type, spelling, size)                                                           \
    [type] = {.name = (spelling), .value = (type), .cells = 1, .bytes = (size), .alignment = (size)}

const kernel_type oc_value_types[IR_TYPE_COUNT] = {
    [IR_VOID] = {.name = "void"},      VALUE_TYPE(IR_BOOL, "bool", 1),
    VALUE_TYPE(IR_INT, "int", 4),      VALUE_TYPE(IR_UINT, "uint", 4),
    VALUE_TYPE(IR_FLOAT, "float", 4),  VALUE_TYPE(IR_INT4, "int4", 16),
    VALUE_TYPE(IR_UINT4, "uint4", 16), VALUE_TYPE(IR_FLOAT4, "float4", 16),
};

const kernel_type oc_memory_type = {
    .kind = TYPE_MEMORY, .name = "tensor_memory", .cells = 1, .bytes = 8, .alignment = 8};

static void check_storable(oc_scope *scope, const token *at, const kernel_type *type,
                           int64_t cells) {
    if (type->cells == 0)
        oc_reject_at(scope, at, "an array or a struct cannot hold %s", type->name);
    if (cells < 1 || cells > MAX_CELLS)
        oc_reject_at(scope, at, "an array or a struct holds from 1 to %d values", MAX_CELLS);
}

const kernel_type *array_type(oc_scope *scope, const token *at, const kernel_type *element,
                              int length) {
    check_storable(scope, at, element, (int64_t)element->cells * length);
    int stem = (int)strcspn(element->name, "[");
    kernel_type type = {
        .kind = TYPE_ARRAY,
        .name = oc_format(scope, "%.*s[%d]%s", stem, element->name, length, element->name + stem),
        .target = element,
        .length = length,
        .cells = element->cells * length,
        .bytes = element->bytes * length,
        .alignment = element->alignment};
    return oc_copy(scope, &type, sizeof type);
}

const kernel_type *pointer_type(oc_scope *scope, const kernel_type *target, bool is_const) {
    kernel_type type = {.kind = TYPE_POINTER,
                        .name = oc_format(scope, "%s%s *", is_const ? "const " : "", target->name),
                        .target = target,
                        .target_is_const = is_const};
    return oc_copy(scope, &type, sizeof type);
}

static int align(int bytes, int alignment) {
    return (int)oc_divide_up(bytes, alignment) * alignment;
}

void add_field(oc_scope *scope, const token *name, kernel_type *structure,
               const kernel_type *type) {
    check_storable(scope, name, type, structure->cells + type->cells);
    int end = 0;
    for (int i = 0; i < structure->fields.count; i++) {
        const struct_field *field = &structure->fields.items[i];
        if (!strcmp(field->name, name->text))
            oc_reject_at(scope, name, "there is a field %s already", name->text);
        end = field->first_byte + field->type->bytes;
    }
    int start = align(end, type->alignment);
    OC_PUSH(scope, structure->fields,
            (struct_field){name->text, type, structure->cells, start, name});
    structure->cells += type->cells;
    structure->alignment = (int)oc_max(structure->alignment, type->alignment);
    structure->bytes = align(start + type->bytes, structure->alignment);
}

bool same_type(const kernel_type *a, const kernel_type *b) {
    return a == b || (a->kind == TYPE_ARRAY && b->kind == TYPE_ARRAY && a->length == b->length &&
                      same_type(a->target, b->target));
}
