#include "io/xml.h"

#include "io/reader.h"

#include <expat.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK_BYTES = 1 << 16,
    MOST_ELEMENTS = 1 << 20,
    DEEPEST = 32
};

static const char spaces[] = " \t\r\n";

// Handlers stop the parser instead of throwing: it cannot be freed from inside one.
typedef struct xml_job {
    oc_scope *scope;
    XML_Parser parser;
    oc_element *open;
    int depth;
    int elements;
    bool is_too_large;
    bool has_declarations;
    const char *piece; // the name or the text that is to be kept
    int piece_length;
    oc_error failure;
} xml_job;

static void keep_piece(xml_job *job, void (*keep)(void *job), const char *piece, int length) {
    job->piece = piece;
    job->piece_length = length;
    if (job->failure.status != OC_OK || oc_try(job->scope, keep, job, &job->failure) != OC_OK)
        XML_StopParser(job->parser, XML_FALSE);
}

static void keep_element(void *context) {
    xml_job *job = context;
    oc_element *element = OC_NEW(job->scope, oc_element, 1);
    *element = (oc_element){.name = oc_copy(job->scope, job->piece, job->piece_length),
                            .line = (long)XML_GetCurrentLineNumber(job->parser),
                            .parent = job->open};
    OC_PUSH(job->scope, job->open->children, element);
    job->open = element;
}

static void keep_text(void *context) {
    xml_job *job = context;
    oc_append(job->scope, &job->open->text, "%.*s", job->piece_length, job->piece);
}

static void begin_element(void *context, const char *name, const char **attributes) {
    (void)attributes;
    xml_job *job = context;
    if (++job->depth > DEEPEST || ++job->elements > MOST_ELEMENTS) {
        job->is_too_large = true;
        XML_StopParser(job->parser, XML_FALSE);
    }
    keep_piece(job, keep_element, name, (int)strlen(name));
}

static void end_element(void *context, const char *name) {
    (void)name;
    xml_job *job = context;
    job->depth--;
    if (job->failure.status == OC_OK)
        job->open = job->open->parent;
}

static void add_text(void *context, const char *text, int length) {
    xml_job *job = context;
    int blank = 0;
    while (!job->open->text.chars && blank < length && strchr(spaces, text[blank]))
        blank++;
    if (blank < length)
        keep_piece(job, keep_text, text + blank, length - blank);
}

static void refuse_doctype(void *context, const char *name, const char *system_id,
                           const char *public_id, int has_subset) {
    (void)name;
    (void)system_id;
    (void)public_id;
    xml_job *job = context;
    job->has_declarations = has_subset;
    if (has_subset)
        XML_StopParser(job->parser, XML_FALSE);
}

static void free_parser(void *parser) {
    XML_ParserFree(parser);
}

const oc_element *oc_read_xml(oc_scope *scope, const char *path) {
    FILE *stream = oc_open_for_reading(scope, path);
    oc_element *document = OC_NEW(scope, oc_element, 1);
    xml_job job = {.scope = scope, .parser = XML_ParserCreate(NULL), .open = document};
    if (!job.parser)
        oc_throw(scope, OC_OUT_OF_MEMORY, "out of memory");
    oc_defer(scope, free_parser, job.parser);
    XML_SetUserData(job.parser, &job);
    XML_SetElementHandler(job.parser, begin_element, end_element);
    XML_SetCharacterDataHandler(job.parser, add_text);
    XML_SetStartDoctypeDeclHandler(job.parser, refuse_doctype);
    char *chunk = OC_NEW(scope, char, CHUNK_BYTES);
    for (size_t total = 0, got = CHUNK_BYTES; got == CHUNK_BYTES;) {
        got = oc_read_up_to(scope, stream, chunk, CHUNK_BYTES);
        total += got;
        if (total > OC_MAX_TEXT_BYTES)
            oc_throw(scope, OC_INVALID, "is larger than %d MiB", OC_MAX_TEXT_BYTES >> 20);
        enum XML_Status status = XML_Parse(job.parser, chunk, (int)got, got < CHUNK_BYTES);
        if (job.failure.status != OC_OK || XML_GetErrorCode(job.parser) == XML_ERROR_NO_MEMORY)
            oc_throw(scope, OC_OUT_OF_MEMORY, "out of memory");
        if (job.is_too_large)
            oc_throw(scope, OC_INVALID, "has more than %d elements, or nests more than %d deep",
                     MOST_ELEMENTS, DEEPEST);
        if (job.has_declarations)
            oc_throw(scope, OC_INVALID, "has declarations in a DOCTYPE");
        if (status != XML_STATUS_OK)
            oc_throw(scope, OC_INVALID, "is not XML: line %ld: %s",
                     (long)XML_GetCurrentLineNumber(job.parser),
                     XML_ErrorString(XML_GetErrorCode(job.parser)));
    }
    return document->children.items[0];
}

const oc_element *oc_find_child(const oc_element *parent, const char *name) {
    for (int i = 0; i < parent->children.count; i++)
        if (!strcmp(parent->children.items[i]->name, name))
            return parent->children.items[i];
    return NULL;
}

const oc_element *oc_child(oc_scope *scope, const oc_element *parent, const char *name) {
    const oc_element *child = oc_find_child(parent, name);
    if (!child)
        oc_throw(scope, OC_INVALID, "line %ld: <%.80s> has no <%s>", parent->line, parent->name,
                 name);
    return child;
}

bool oc_element_says(const oc_element *element, const char *word) {
    const char *text = element->text.chars;
    size_t length = strlen(word);
    return text && !strncmp(text, word, length) && !text[length + strspn(text + length, spaces)];
}

int oc_element_numbers(oc_scope *scope, const oc_element *element, double *numbers, int most) {
    int count = 0;
    for (char *rest = element->text.chars; rest && *rest; rest += strspn(rest, spaces)) {
        if (count == most)
            oc_throw(scope, OC_INVALID, "line %ld: <%.80s> has more than %d numbers", element->line,
                     element->name, most);
        const char *word = rest;
        locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
        if (!plain)
            oc_throw(scope, OC_OUT_OF_MEMORY, "out of memory");
        numbers[count] = strtod_l(word, &rest, plain);
        freelocale(plain);
        if (!strchr(spaces, *rest) || !isfinite(numbers[count++]))
            oc_throw(scope, OC_INVALID, "line %ld: \"%.*s\" in <%.80s> is not a number",
                     element->line, (int)fmin((double)strcspn(word, spaces), 40), word,
                     element->name);
    }
    return count;
}
