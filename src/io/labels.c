#include "io/reader.h"

#include <stdlib.h>
#include <string.h>

typedef struct owned_labels {
    oc_labels labels;
    oc_scope scope;
    const char *text; // the caller's, while it is split
} owned_labels;

static const char byte_order_mark[] = "\xEF\xBB\xBF";

static char *trim(char *start, char *end) {
    while (end > start && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    *end = 0;
    return start + strspn(start, " \t");
}

static int line_end_length(const char *end) {
    if (!strncmp(end, "\r\r\n", 3)) // a CRLF that went through Windows' text mode
        return 3;
    return !strncmp(end, "\r\n", 2) ? 2 : *end != 0;
}

static bool is_utf8(const char *text) {
    uint32_t code;
    for (int length = 0; *text; text += length) {
        length = oc_utf8_decode(text, &code);
        if (!length)
            return false;
    }
    return true;
}

static void split(void *context) {
    owned_labels *owned = context;
    oc_scope *scope = &owned->scope;
    char *text = oc_format(scope, "%s", owned->text ? owned->text : "");
    if (!strncmp(text, byte_order_mark, strlen(byte_order_mark)))
        text += strlen(byte_order_mark);

    OC_LIST(const char *) names = {0};
    while (*text) {
        char *end = text + strcspn(text, "\r\n");
        char *next = end + line_end_length(end);
        const char *name = trim(text, end);
        if (!is_utf8(name))
            oc_throw(scope, OC_INVALID, "line %d is not UTF-8; save the labels as UTF-8",
                     names.count + 1);
        OC_PUSH(scope, names, name);
        if (*name)
            owned->labels.count = names.count;
        text = next;
    }
    if (!owned->labels.count)
        oc_throw(scope, OC_INVALID, "there are no labels in it");
    owned->labels.names = names.items;
}

static oc_labels *parse(const char *subject, const char *text, oc_error *error) {
    owned_labels *owned = calloc(1, sizeof *owned);
    if (!owned) {
        oc_fail(error, OC_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    *owned = (owned_labels){.scope.subject = subject, .text = text};
    if (oc_try(&owned->scope, split, owned, error) == OC_OK)
        return &owned->labels;
    oc_labels_destroy(&owned->labels);
    return NULL;
}

oc_labels *oc_labels_load(const char *path, oc_error *error) {
    char *text = oc_text_load(path, error);
    oc_labels *labels = text ? parse(path, text, error) : NULL;
    free(text);
    return labels;
}

oc_labels *oc_labels_parse(const char *text, oc_error *error) {
    return parse("labels", text, error);
}

void oc_labels_destroy(oc_labels *labels) {
    owned_labels *owned = (owned_labels *)labels;
    if (owned)
        oc_scope_release(&owned->scope);
    free(owned);
}
