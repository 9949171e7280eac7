#include "io/reader.h"
#include "io/writer.h"

#include <stdlib.h>
#include <string.h>

typedef struct file_text {
    oc_scope scope;
    const char *path;
    char *chars;
    size_t bytes;
} file_text;

static void read_text(void *context) {
    file_text *text = context;
    FILE *stream = oc_open_for_reading(&text->scope, text->path);
    // Pages of this that the file does not reach are never touched.
    text->chars = calloc(OC_MAX_TEXT_BYTES + 1, 1);
    if (!text->chars)
        oc_throw(&text->scope, OC_OUT_OF_MEMORY, "out of memory");
    text->bytes = oc_read_up_to(&text->scope, stream, text->chars, OC_MAX_TEXT_BYTES + 1);
    if (text->bytes > OC_MAX_TEXT_BYTES)
        oc_throw(&text->scope, OC_UNSUPPORTED, "it is larger than %d MiB, the limit for text",
                 OC_MAX_TEXT_BYTES >> 20);
    if (memchr(text->chars, 0, text->bytes))
        oc_throw(&text->scope, OC_INVALID,
                 "it is not UTF-8 text; if it is UTF-16, save it as UTF-8");
}

char *oc_text_load(const char *path, oc_error *error) {
    file_text text = {.path = path};
    if (oc_try(&text.scope, read_text, &text, error) != OC_OK) {
        free(text.chars);
        text.chars = NULL;
    }
    oc_scope_release(&text.scope);
    return text.chars;
}

static void write_bytes(oc_scope *scope, FILE *stream, int index, const void *contents) {
    (void)scope;
    (void)index;
    fwrite(((const oc_tensor *)contents)->data, 1, ((const oc_tensor *)contents)->bytes, stream);
}

oc_status oc_bytes_save(const void *data, size_t bytes, const char *path, oc_error *error) {
    return oc_write_files(&path, 1, write_bytes, &(oc_tensor){.data = data, .bytes = bytes}, error);
}
