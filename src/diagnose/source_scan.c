#include "diagnose/source_scan.h"

#include "base/numbers.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST = 32,      // of brackets, and of conditions
    LONGEST_WORD = 200 // that is quoted
};

typedef struct word {
    const char *chars;
    size_t length; // 0 at the end of the text
} word;

typedef struct scanner {
    oc_scope *scope;
    const char *at;
    bool is_in_directive; // the end of the line is then the end of the text
    word current;
    oc_map values; // of macros and constants, as doubles; NaN if unknown
    oc_map precisions;
    int depth;
    int skipped_from; // the depth of the condition that is false; 0 for none
    bool was_taken[DEEPEST + 1];
    oc_source_needs needs;
} scanner;

const char *oc_clean_source(oc_scope *scope, const char *text) {
    text += strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3;
    char *clean = OC_NEW(scope, char, strlen(text) + 1);
    for (char *end = clean; *text; text++)
        if (text[0] != '\r' || text[1] != '\n')
            *end++ = (char)(*text == '\r' ? '\n' : *text);
    return clean;
}

static const char *past_blanks(const char *at, bool stops_at_line_end) {
    for (;;) {
        const char *comment_end = strncmp(at, "/*", 2) ? NULL : strstr(at + 2, "*/");
        if (!strncmp(at, "/*", 2))
            at = comment_end ? comment_end + 2 : at + strlen(at);
        else if (!strncmp(at, "//", 2))
            at += strcspn(at, "\r\n");
        else if (!strncmp(at, "\\\n", 2))
            at += 2;
        else if (isspace((uint8_t)*at) && !(stops_at_line_end && *at == '\n'))
            at++;
        else
            return at;
    }
}

// Returns the word that it passes.
static word advance(scanner *s) {
    word passed = s->current;
    const char *first = past_blanks(s->at, s->is_in_directive);
    for (s->at = first; isalnum((uint8_t)*s->at) || *s->at == '_';)
        s->at++;
    s->at += s->at == first && *first && *first != '\n';
    s->current = (word){first, (size_t)(s->at - first)};
    return passed;
}

static bool is(word given, const char *text) {
    return given.length == strlen(text) && !memcmp(given.chars, text, given.length);
}

static bool takes(scanner *s, const char *text) {
    return is(s->current, text) && advance(s).length;
}

static bool takes_precision(scanner *s) {
    return takes(s, "highp") || takes(s, "mediump") || takes(s, "lowp");
}

static const char *copy_of(oc_scope *scope, word given) {
    return oc_format(scope, "%.*s", (int)oc_min((int64_t)given.length, LONGEST_WORD), given.chars);
}

oc_source_kind oc_kind_of_source(const char *text) {
    scanner s = {.at = text};
    oc_source_kind kind = OC_SOURCE_FRAGMENT;
    advance(&s);
    for (word each; (each = advance(&s)).length;) {
        if (is(each, "__kernel") ||
            (is(each, "kernel") && (is(s.current, "void") || is(s.current, "__attribute__"))))
            return OC_SOURCE_OPENCL;
        else if (!strncmp(each.chars, "local_size_", 11) || is(each, "gl_GlobalInvocationID"))
            return OC_SOURCE_COMPUTE;
        else if (is(each, "gl_Position"))
            kind = OC_SOURCE_VERTEX;
    }
    return kind;
}

static double read_sum(scanner *s, int depth);

static double read_term(scanner *s, int depth) { // NOLINT(misc-no-recursion): `depth` bounds it
    if (!takes(s, "int"))
        takes(s, "uint");
    if (depth < DEEPEST && takes(s, "(")) {
        double value = read_sum(s, depth + 1);
        return takes(s, ")") ? value : NAN;
    }
    if (isdigit((uint8_t)*s->current.chars))
        return (double)strtoll(advance(s).chars, NULL, 0);
    const double *known = oc_map_get(&s->values, s->current.chars, s->current.length);
    if (known)
        advance(s);
    return known ? *known : NAN;
}

static double read_sum(scanner *s, int depth) { // NOLINT(misc-no-recursion)
    double sum = 0;
    double product = read_term(s, depth);
    while (s->current.length == 1 && strchr("*/+-", *s->current.chars)) {
        char operation = *advance(s).chars;
        double term = read_term(s, depth);
        sum += operation == '+' || operation == '-' ? product : 0;
        product = operation == '*'   ? product * term
                  : operation == '/' ? trunc(product / term)
                  : operation == '-' ? -term
                                     : term;
    }
    // Any other operator is beyond this.
    return !s->current.length || strchr(")],;", *s->current.chars) ? sum + product : NAN;
}

static int64_t size_from(double value) {
    return value >= 1 && value <= INT32_MAX ? (int64_t)value : 0;
}

static void define(scanner *s, word name) {
    double value = read_sum(s, 0);
    *oc_map_place(s->scope, &s->values, name.chars, name.length) =
        oc_copy(s->scope, &value, sizeof value);
}

// A condition that cannot be worked out counts as true.
static void read_condition(scanner *s, word name) {
    bool opens = name.length >= 2 && !strncmp(name.chars, "if", 2);
    s->depth += opens;
    bool *was_taken = &s->was_taken[oc_min(s->depth, DEEPEST)];
    if (!s->skipped_from || s->skipped_from == s->depth) {
        bool is_defined = oc_map_get(&s->values, s->current.chars, s->current.length) ||
                          !strncmp(s->current.chars, "GL_ES", 5) ||
                          !strncmp(s->current.chars, "GL_FRAGMENT_PRECISION_HIGH", 26);
        bool holds = is(name, "ifdef")    ? is_defined
                     : is(name, "ifndef") ? !is_defined
                                          : read_sum(s, 0) != 0;
        holds &= opens || !*was_taken;
        *was_taken = holds || (!opens && *was_taken);
        s->skipped_from = holds || is(name, "endif") ? 0 : s->depth;
    }
    s->depth -= is(name, "endif") && s->depth > 0;
}

static void read_extension(scanner *s) {
    word name = advance(s);
    if (takes(s, ":") && (takes(s, "enable") || takes(s, "require")) && !is(name, "all"))
        OC_PUSH(s->scope, s->needs.extensions, copy_of(s->scope, name));
}

static void read_directive(scanner *s) {
    s->is_in_directive = true;
    advance(s);
    word name = advance(s);
    if (!strncmp(name.chars, "if", 2) || is(name, "elif") || is(name, "else") ||
        is(name, "endif")) {
        read_condition(s, name);
    } else if (!s->skipped_from && is(name, "version")) {
        s->needs.version = (int)size_from((double)strtoll(advance(s).chars, NULL, 10));
        s->needs.is_es = is(s->current, "es") || s->needs.version == 100;
    } else if (!s->skipped_from && is(name, "define")) {
        define(s, advance(s));
    } else if (!s->skipped_from &&
               (is(name, "extension") || (takes(s, "OPENCL") && takes(s, "EXTENSION")))) {
        read_extension(s);
    }
    while (s->current.length)
        advance(s);
    s->is_in_directive = false;
    advance(s);
}

static int bytes_of(word type) {
    const char *name = type.chars + (type.length == 5 && strchr("iub", *type.chars));
    int last = type.length ? type.chars[type.length - 1] - '0' : 0;
    if (!strncmp(name, "vec", 3) && isdigit((uint8_t)name[3]) && last >= 2 && last <= 4)
        return 4 * last;
    if (!strncmp(name, "mat", 3) && isdigit((uint8_t)name[3]) && last >= 2 && last <= 4)
        return 4 * last * (name[3] - '0');
    return is(type, "float") || is(type, "int") || is(type, "uint") || is(type, "bool") ? 4 : 0;
}

static void read_shared(scanner *s) {
    takes_precision(s);
    int element = bytes_of(advance(s));
    do {
        double bytes = element;
        for (advance(s); takes(s, "["); takes(s, "]"))
            bytes *= read_sum(s, 0);
        s->needs.shared_bytes += size_from(bytes);
    } while (takes(s, ","));
}

static bool lacks_default_precision(const scanner *s, word type) {
    const char *name = type.chars + (!strncmp(type.chars, "iimage", 6) || *type.chars == 'u' ||
                                     !strncmp(type.chars, "isampler", 8));
    size_t stem = !strncmp(name, "sampler", 7) ? 7 : !strncmp(name, "image", 5) ? 5 : 0;
    if (stem)
        return (!strncmp(name + stem, "2D", 2) || !strncmp(name + stem, "3D", 2) ||
                !strncmp(name + stem, "Cube", 4)) &&
               !is(type, "sampler2D") && !is(type, "samplerCube");
    return s->needs.kind == OC_SOURCE_FRAGMENT && is(type, "float");
}

// A type that is followed by a name is declaring something.
static void note_type(scanner *s, word type) {
    if (bytes_of(type) && strchr("vm", *type.chars))
        type = (word){"float", 5};
    if (!isalpha((uint8_t)*s->current.chars) || !lacks_default_precision(s, type))
        return;
    void **known = oc_map_place(s->scope, &s->precisions, type.chars, type.length);
    if (!*known)
        OC_PUSH(s->scope, s->needs.unqualified, copy_of(s->scope, type));
    *known = s;
}

static void read_glsl_word(scanner *s) {
    if (takes_precision(s)) {
        advance(s);
        return;
    }
    word first = advance(s);
    if (is(first, "precision") && takes_precision(s)) {
        *oc_map_place(s->scope, &s->precisions, s->current.chars, s->current.length) = s;
    } else if (is(first, "const")) {
        takes_precision(s);
        word name = takes(s, "int") || takes(s, "uint") ? advance(s) : (word){0};
        if (name.length && takes(s, "="))
            define(s, name);
    } else if (is(first, "shared")) {
        if (isalpha((uint8_t)*s->current.chars)) // else it is a block's layout
            read_shared(s);
    } else if (is(first, "buffer")) {
        s->needs.storage_blocks++;
    } else if (first.length == 12 && !strncmp(first.chars, "local_size_", 11) &&
               strchr("xyz", first.chars[11]) && takes(s, "=")) {
        for (int axis = 0; axis < 3; axis++)
            s->needs.group[axis] = oc_max(s->needs.group[axis], 1);
        s->needs.group[first.chars[11] - 'x'] = size_from(read_sum(s, 0));
    } else {
        note_type(s, first);
    }
}

oc_source_needs oc_scan_source(oc_scope *scope, const char *text) {
    scanner s = {.scope = scope, .at = text, .needs.kind = oc_kind_of_source(text)};
    s.needs.has_version_first = text[strspn(text, " \t")] == '#';
    for (advance(&s); s.current.length;) {
        if (is(s.current, "#"))
            read_directive(&s);
        else if (s.skipped_from || s.needs.kind == OC_SOURCE_OPENCL)
            advance(&s);
        else
            read_glsl_word(&s);
    }
    return s.needs;
}
