// NumPy's .npy: a signature, a version, the header's length, a Python dictionary, the elements.
#include "base/bounds.h"
#include "base/numbers.h"
#include "io/reader.h"
#include "io/writer.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    SIGNATURE_BYTES = 6,
    MAX_HEADER_BYTES = 1 << 20,
    DATA_ALIGNMENT = 64,
};

static const char signature[] = "\x93NUMPY";
static const char *const type_codes[] = {
    [OC_FLOAT32] = "f4", [OC_FLOAT16] = "f2", [OC_FLOAT64] = "f8", [OC_INT8] = "i1",
    [OC_INT16] = "i2",   [OC_INT32] = "i4",   [OC_INT64] = "i8",   [OC_UINT8] = "u1",
    [OC_UINT16] = "u2",  [OC_UINT32] = "u4",  [OC_UINT64] = "u8",  [OC_BOOL] = "b1",
};
static const char native_order = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<';

// False if the shape is open or the size overflows.
static bool count_bytes(const oc_tensor *tensor, size_t *bytes) {
    int64_t count = oc_tensor_count(tensor);
    return count >= 0 && !__builtin_mul_overflow(count, oc_type_size(tensor->type), bytes);
}

// ---- Reading

static const char *read_header(oc_reader *reader) {
    uint8_t start[SIGNATURE_BYTES + 2];
    oc_read_exactly(reader, start, sizeof start);
    if (memcmp(start, signature, SIGNATURE_BYTES) != 0)
        oc_throw(reader->scope, OC_INVALID, "not a .npy file: its signature is wrong");
    int version = start[SIGNATURE_BYTES];
    if (version < 1 || version > 3)
        oc_throw(reader->scope, OC_UNSUPPORTED, ".npy version %d is not one of 1 to 3", version);
    uint8_t digits[4] = {0};
    oc_read_exactly(reader, digits, version == 1 ? 2 : 4);
    size_t length = digits[0] | digits[1] << 8 | digits[2] << 16 | (uint32_t)digits[3] << 24;
    if (length > MAX_HEADER_BYTES)
        oc_throw(reader->scope, OC_INVALID, "the .npy header has %zu bytes; the limit is %d",
                 length, MAX_HEADER_BYTES);
    char *header = oc_allocate(reader->scope, length + 1, 1);
    oc_read_exactly(reader, header, length);
    return header;
}

static _Noreturn void throw_bad_field(oc_scope *scope, const char *key) {
    oc_throw(scope, OC_INVALID, "the .npy header has no valid '%s'", key);
}

// The three keys never occur inside the values of a plain array's header.
static const char *find_field(oc_scope *scope, const char *header, const char *key) {
    const char *found = strstr(header, key);
    int skipped = 0;
    if (found)
        sscanf(found + strlen(key), "%*1['\"] : %n", &skipped);
    if (!skipped)
        throw_bad_field(scope, key);
    return found + strlen(key) + skipped;
}

static oc_type parse_type(oc_scope *scope, const char *field, bool *swapped) {
    char description[32];
    if (sscanf(field, "%*1['\"]%31[^'\"]", description) != 1)
        oc_throw(scope, OC_UNSUPPORTED, "the .npy holds records, not plain numbers");
    *swapped = strchr("<>", description[0]) && description[0] != native_order;
    const char *code = description + (strchr("<>|=", description[0]) != NULL);
    for (int type = 0; type < OC_COUNT(type_codes); type++)
        if (!strcmp(code, type_codes[type]))
            return type;
    oc_throw(scope, OC_UNSUPPORTED,
             "the .npy holds '%s'; only bool, integers and floats of up to 64 bits are read",
             description);
}

static void parse_shape(oc_scope *scope, const char *field, oc_tensor *tensor) {
    if (*field++ != '(')
        throw_bad_field(scope, "shape");
    for (field += strspn(field, " "); *field != ')'; field += strspn(field, " ")) {
        if (!isdigit((uint8_t)*field))
            throw_bad_field(scope, "shape");
        if (tensor->rank == OC_MAX_RANK)
            oc_throw(scope, OC_UNSUPPORTED, "the array has more than %d axes", OC_MAX_RANK);
        char *end;
        tensor->shape[tensor->rank++] = strtoll(field, &end, 10);
        field = end + strspn(end, "L "); // Python 2 wrote 3L
        if (*field == ',')
            field++;
        else if (*field != ')')
            throw_bad_field(scope, "shape");
    }
}

// So that a header cannot make us allocate what the file does not hold.
static void check_length(oc_reader *reader, size_t bytes) {
    struct stat status;
    int descriptor = fileno(reader->stream);
    if (descriptor < 0 || fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    int64_t left = status.st_size - ftello(reader->stream);
    if ((uint64_t)left < bytes)
        oc_throw(reader->scope, OC_INVALID,
                 "the file is cut short: its shape needs %zu bytes and it has %" PRId64, bytes,
                 left);
}

static void swap_bytes(uint8_t *data, size_t bytes, size_t size) {
    for (uint8_t *element = data; element < data + bytes; element += size) {
        for (size_t low = 0, high = size - 1; low < high; low++, high--) {
            uint8_t byte = element[low];
            element[low] = element[high];
            element[high] = byte;
        }
    }
}

static void to_row_major(const oc_tensor *tensor, const uint8_t *columns, uint8_t *rows) {
    size_t size = oc_type_size(tensor->type);
    size_t strides[OC_MAX_RANK] = {0};
    size_t stride = size;
    for (int axis = 0; axis < tensor->rank; axis++) {
        strides[axis] = stride;
        stride *= tensor->shape[axis];
    }
    int64_t position[OC_MAX_RANK] = {0};
    size_t from = 0;
    for (size_t to = 0; to < tensor->bytes; to += size) {
        memcpy(rows + to, columns + from, size);
        for (int axis = tensor->rank - 1; axis >= 0; axis--) {
            from += strides[axis];
            if (++position[axis] < tensor->shape[axis])
                break;
            from -= strides[axis] * tensor->shape[axis];
            position[axis] = 0;
        }
    }
}

void oc_read_npy(oc_reader *reader) {
    oc_scope *scope = reader->scope;
    oc_tensor *tensor = &reader->tensor;
    const char *header = read_header(reader);
    bool swapped;
    tensor->type = parse_type(scope, find_field(scope, header, "descr"), &swapped);
    parse_shape(scope, find_field(scope, header, "shape"), tensor);
    const char *order = find_field(scope, header, "fortran_order");
    bool column_major = !strncmp(order, "True", 4);
    if (!column_major && strncmp(order, "False", 5) != 0)
        throw_bad_field(scope, "fortran_order");
    if (!count_bytes(tensor, &tensor->bytes))
        oc_throw(scope, OC_INVALID, "the array's shape is too large for any memory");

    check_length(reader, tensor->bytes);
    if (oc_tensor_count(tensor) > OC_MAX_ELEMENTS)
        oc_throw(scope, OC_UNSUPPORTED, "the array has %" PRId64 " elements, and the limit is %d",
                 oc_tensor_count(tensor), OC_MAX_ELEMENTS);
    uint8_t *stored = oc_replace_memory(reader, tensor->bytes);
    oc_read_exactly(reader, stored, tensor->bytes);
    if (swapped)
        swap_bytes(stored, tensor->bytes, oc_type_size(tensor->type));
    if (column_major)
        to_row_major(tensor, stored, oc_replace_memory(reader, tensor->bytes));
    tensor->data = reader->memory;
}

// ---- Writing

static void write_tensor(oc_scope *scope, FILE *stream, int index, const void *tensors) {
    const oc_tensor *tensor = (const oc_tensor *)tensors + index;
    size_t bytes;
    if (!oc_type_size(tensor->type) || !count_bytes(tensor, &bytes))
        oc_throw(scope, OC_INVALID, "the tensor's type or shape is not known");
    if (tensor->bytes != bytes || (bytes && !tensor->data))
        oc_throw(scope, OC_INVALID, "the tensor's shape needs %zu bytes and it has %zu", bytes,
                 tensor->data ? tensor->bytes : 0);

    oc_text header = {0};
    oc_append(scope, &header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
              oc_type_size(tensor->type) == 1 ? '|' : native_order, type_codes[tensor->type]);
    for (int axis = 0; axis < tensor->rank; axis++)
        oc_append(scope, &header, "%s%" PRId64, axis ? ", " : "", tensor->shape[axis]);
    oc_append(scope, &header, "%s), }", tensor->rank == 1 ? "," : "");
    size_t unpadded = SIGNATURE_BYTES + 4 + header.length + 1;
    oc_append(scope, &header, "%*s\n", (int)(-unpadded % DATA_ALIGNMENT), "");

    uint8_t version_and_length[] = {1, 0, header.length & 0xFF, header.length >> 8};
    fputs(signature, stream);
    fwrite(version_and_length, 1, sizeof version_and_length, stream);
    fputs(header.chars, stream);
    if (bytes)
        fwrite(tensor->data, 1, bytes, stream);
}

oc_status oc_npy_save(const oc_tensor *tensors, const char *const *paths, int count,
                      oc_error *error) {
    if (count && !tensors)
        return oc_fail(error, OC_INVALID, "the list of tensors is null");
    return oc_write_files(paths, count, write_tensor, tensors, error);
}
