#include "compiler/lexer.h"

#include "base/map.h"
#include "base/numbers.h"
#include "kernel/sources.h"

#include <fp16.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

typedef struct lexer {
    oc_scope *scope;
    const oc_kernel *own; // if its text is not embedded, that stands in for its path
    oc_map included;
    token_origin origin;
    OC_LIST(token) tokens;
} lexer;

typedef struct cursor {
    const char *path;
    const char *next;
    const char *line_start;
    int line;
} cursor;

void oc_reject_at(oc_scope *scope, const token *at, const char *format, ...) {
    oc_error error;
    va_list arguments;
    va_start(arguments, format);
    oc_fail_va(&error, OC_INVALID, format, arguments);
    va_end(arguments);
    oc_throw(scope, OC_INVALID, "%s:%d:%d: %s", at->path, at->line, at->column, error.message);
}

static token token_at(const cursor *at) {
    return (token){.text = "the end of the file",
                   .path = at->path,
                   .line = at->line,
                   .column = (int)(at->next - at->line_start) + 1};
}

static bool skip(cursor *at, const char *text) {
    bool matches = !strncmp(at->next, text, strlen(text));
    at->next += matches ? strlen(text) : 0;
    return matches;
}

static void move_to(cursor *at, const char *end) {
    while (at->next < end) {
        char passed = *at->next++;
        if (passed == '\n' || (passed == '\r' && *at->next != '\n')) {
            at->line++;
            at->line_start = at->next;
        }
    }
}

// As in C, a backslash at the end of a line joins the next one to it.
static void skip_line(cursor *at) {
    at->next += strcspn(at->next, "\r\n");
    while (*at->next && at->next[-1] == '\\') {
        move_to(at, at->next + (strncmp(at->next, "\r\n", 2) ? 1 : 2));
        at->next += strcspn(at->next, "\r\n");
    }
}

static void skip_blanks(lexer *state, cursor *at) {
    for (;;) {
        move_to(at, at->next + strspn(at->next, " \t\r\n\f"));
        token start = token_at(at);
        if (skip(at, "//")) {
            skip_line(at);
        } else if (skip(at, "/*")) {
            const char *end = strstr(at->next, "*/");
            if (!end)
                oc_reject_at(state->scope, &start, "this comment never ends");
            move_to(at, end + 2);
        } else {
            return;
        }
    }
}

// The point is taken out before strtof sees the number, because its spelling follows the locale.
static void read_float(lexer *state, token *number) {
    const char *text = number->text;
    size_t whole = strspn(text, DIGITS);
    const char *fraction = text + whole + (text[whole] == '.');
    size_t places = strspn(fraction, DIGITS);
    char *end = (char *)fraction + places;
    long exponent = *end == 'e' || *end == 'E' ? strtol(end + 1, &end, 10) : 0;
    if (strcmp(end, "f") != 0 && strcmp(end, "F") != 0)
        oc_reject_at(state->scope, number, "a float is written with an f, as in 0.5f; not %s",
                     text);
    float value =
        strtof(oc_format(state->scope, "%.*s%.*se%lld", (int)whole, text, (int)places, fraction,
                         (long long)oc_clamp(exponent, -9999, 9999) - (long long)places),
               NULL);
    if (isinf(value))
        oc_reject_at(state->scope, number, "%s is too large for a float", text);
    number->kind = TOKEN_FLOAT;
    number->bits = fp32_to_bits(value);
}

static void read_integer(lexer *state, token *number) {
    char *end;
    unsigned long long value = strtoull(number->text, &end, 0);
    number->kind = *end == 'u' || *end == 'U' ? TOKEN_UINT : TOKEN_INT;
    if (end[number->kind == TOKEN_UINT])
        oc_reject_at(state->scope, number, "%s is no int, uint or float", number->text);
    if (value > (number->kind == TOKEN_UINT ? UINT32_MAX : INT32_MAX))
        oc_reject_at(state->scope, number, "%s does not fit its 32-bit type", number->text);
    number->bits = (uint32_t)value;
}

static size_t number_length(const char *text, bool is_hexadecimal) {
    size_t length = strspn(text, NAME_LETTERS ".");
    if (!is_hexadecimal && strchr("eE", text[length - 1]) && strspn(text + length, "+-"))
        length += 1 + strspn(text + length + 1, NAME_LETTERS);
    return length;
}

static size_t sign_length(const char *text) {
    static const char *const long_signs[] = {
        "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++",
        "--",  "->",  "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="};
    for (int i = 0; i < OC_COUNT(long_signs); i++)
        if (text[0] == long_signs[i][0] && !strncmp(text, long_signs[i], strlen(long_signs[i])))
            return strlen(long_signs[i]);
    return strchr("+-*/%&|^~!<>=?:;,.()[]{}", *text) != NULL;
}

static void read_token(lexer *state, cursor *at) {
    token found = token_at(at);
    const char *text = at->next;
    bool is_number = strspn(text + (*text == '.'), DIGITS) > 0;
    bool is_hexadecimal = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
    size_t length = is_number ? number_length(text, is_hexadecimal) : strspn(text, NAME_LETTERS);
    found.kind = length ? TOKEN_NAME : TOKEN_SIGN;
    length = length ? length : sign_length(text);
    if (!length && !strncmp(text, "\xc2\xa0", 2))
        oc_reject_at(state->scope, &found,
                     "this is a no-break space, as text from a web page has; use plain spaces");
    if (!length)
        oc_reject_at(state->scope, &found, "a kernel cannot hold the character 0x%02x here",
                     (unsigned char)*text);
    found.text = oc_copy(state->scope, text, length);
    if (is_number && !is_hexadecimal && strpbrk(found.text, ".eE"))
        read_float(state, &found);
    else if (is_number)
        read_integer(state, &found);
    at->next += length;
    found.origin = state->origin;
    OC_PUSH(state->scope, state->tokens, found);
}

static token read_file(lexer *state, const token *includer, const char *path);

static void read_directive(lexer *state, cursor *at) {
    token start = token_at(at);
    if (skip(at, "#include \"")) {
        if (state->origin == ORIGIN_USER)
            oc_reject_at(state->scope, &start, "a kernel is one file, and needs no #include");
        read_file(state, &start, oc_copy(state->scope, at->next, strcspn(at->next, "\"\n")));
    } else if (!skip(at, "#include <") && !skip(at, "#pragma once")) {
        oc_reject_at(state->scope, &start,
                     "a kernel has no directives but #include and #pragma once; "
                     "use an enum for a constant");
    }
    at->next += strcspn(at->next, "\r\n");
}

static token read_text(lexer *state, const char *path, const char *text) {
    cursor at = {path, text, text, 1};
    skip(&at, "\xef\xbb\xbf"); // a byte order mark
    at.line_start = at.next;
    for (skip_blanks(state, &at); *at.next; skip_blanks(state, &at)) {
        if (*at.next == '#')
            read_directive(state, &at);
        else
            read_token(state, &at);
    }
    return token_at(&at);
}

static token read_file(lexer *state, const token *includer, const char *path) {
    bool is_own = state->own && state->own->text && !strcmp(state->own->path, path);
    const char *whole = is_own ? state->own->text : oc_kernel_text(path);
    if (!whole)
        oc_reject_at(state->scope, includer, "there is no kernel file \"%s\"", path);
    void **seen = oc_map_place(state->scope, &state->included, path, strlen(path));
    const char *text = *seen ? "" : whole;
    *seen = state;
    return read_text(state, path, text);
}

static token read_surrounded(lexer *state, const token *start, const oc_kernel *kernel) {
    const oc_surroundings *around = kernel->surroundings;
    state->origin = ORIGIN_SHARED;
    read_file(state, start, "kernel/user_types.kernel.h");
    state->origin = ORIGIN_LIBRARY;
    read_file(state, start, around->before);
    state->origin = ORIGIN_SHARED;
    read_file(state, start, "kernel/user.kernel.h");
    state->origin = ORIGIN_USER;
    token end = read_text(state, kernel->path, kernel->text);
    state->origin = ORIGIN_LIBRARY;
    for (int i = 0; i < OC_COUNT(around->after) && around->after[i]; i++)
        read_file(state, start, around->after[i]);
    return end;
}

const token *oc_tokenise(oc_scope *scope, const oc_kernel *kernel) {
    const token start = {.path = kernel->path, .line = 1, .column = 1};
    lexer state = {.scope = scope, .own = kernel->surroundings ? NULL : kernel};
    OC_PUSH(scope, state.tokens,
            kernel->surroundings ? read_surrounded(&state, &start, kernel)
                                 : read_file(&state, &start, kernel->path));
    return state.tokens.items;
}
