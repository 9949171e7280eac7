// Changes a number, a word, a sign or a line of a text.
#include "fuzz/fuzz.h"

#include "base/numbers.h"
#include "support/extremes.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef enum token_kind {
    NUMBER,
    WORD,
    SIGN,
    LINE,
    KIND_COUNT
} token_kind;

typedef OC_LIST(oc_bytes) token_list;

static bool continues(token_kind kind, uint8_t byte) {
    return kind == NUMBER ? isdigit(byte) || byte == '.'
           : kind == WORD ? isalnum(byte) || byte == '_'
                          : byte && strchr("+-*/%<>=!&|^", byte);
}

static void find_tokens(oc_scope *scope, oc_bytes text, token_list tokens[KIND_COUNT]) {
    for (size_t start = 0, end = 0, line = 0; start < text.size; start = end) {
        uint8_t first = text.data[end++];
        token_kind kind = isdigit(first) ? NUMBER : continues(WORD, first) ? WORD : SIGN;
        while (continues(kind, first) && end < text.size && continues(kind, text.data[end]))
            end++;
        if (continues(kind, first))
            OC_PUSH(scope, tokens[kind], (oc_bytes){text.data + start, end - start});
        if (first == '\n') {
            OC_PUSH(scope, tokens[LINE], (oc_bytes){text.data + line, end - line});
            line = end;
        }
    }
}

static oc_bytes replace(oc_scope *scope, oc_bytes text, oc_bytes old, oc_bytes new) {
    size_t before = old.data - text.data;
    size_t size = text.size - old.size + new.size;
    uint8_t *changed = oc_allocate(scope, size, 1);
    memcpy(mempcpy(mempcpy(changed, text.data, before), new.data, new.size), old.data + old.size,
           text.size - before - old.size);
    return (oc_bytes){changed, size};
}

oc_bytes mutate_text(oc_scope *scope, oc_bytes input) {
    static const token_kind shares[] = {NUMBER, NUMBER, NUMBER, WORD, WORD, SIGN, LINE, LINE};
    token_list tokens[KIND_COUNT] = {0};
    find_tokens(scope, input, tokens);
    token_kind kind = shares[choose(OC_COUNT(shares))];
    if (tokens[kind].count == 0)
        return input;
    oc_bytes old = tokens[kind].items[choose(tokens[kind].count)];
    oc_bytes new = tokens[kind].items[choose(tokens[kind].count)];
    if (kind == NUMBER) {
        const char *digits = oc_copy(scope, old.data, old.size);
        int64_t whole = awkward_integer(strtoll(digits, NULL, 10));
        const char *text = strchr(digits, '.') ? oc_format(scope, "%.9e", (double)awkward_float())
                                               : oc_format(scope, "%" PRId64, whole);
        new = (oc_bytes){(const uint8_t *)text, strlen(text)};
    } else if (kind == LINE) {
        *(choose(2) ? &old.size : &new.size) = 0;
    }
    return replace(scope, input, old, new);
}
