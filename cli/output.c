#include "output.h"

#include <ocellus/io.h>

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FILE *results;
static int write_problem; // the first errno

// cJSON drops an item that it cannot allocate, which would leave a report with a hole.
static void *allocate_for_json(size_t bytes) {
    return allocate(bytes, 1);
}

static void leave_to_finish(void *memory) {
    (void)memory;
}

void open_output(void) {
    results = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
    if (!results)
        fail(EXIT_BAD_INPUT, "cannot use standard output: %s", strerror(errno));
    if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO); // standard error is closed
    cJSON_InitHooks(&(cJSON_Hooks){allocate_for_json, leave_to_finish});
}

bool flush_output(void) {
    if (!write_problem && results && (fflush(results) != 0 || ferror(results)))
        write_problem = errno ? errno : EIO;
    return !write_problem;
}

bool close_output(void) {
    if (flush_output())
        return true;
    fprintf(stderr, "ocellus: cannot write to standard output: %s\n", strerror(write_problem));
    return false;
}

void print(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(results, format, arguments);
    va_end(arguments);
}

bool print_binary(const void *data, size_t bytes) {
    if (isatty(fileno(results)))
        return false;
    fwrite(data, 1, bytes, results);
    return true;
}

bool is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

// A null `indent` escapes line breaks too. For JSON, whose strings cJSON has already quoted, a
// stray byte becomes the replacement character.
static const char *escape(const char *text, const char *indent, bool json) {
    size_t most_per_byte = 6 + (indent ? strlen(indent) : 0);
    char *escaped = allocate(strlen(text) + 1, most_per_byte);
    for (char *end = escaped; *text;) {
        uint32_t code;
        int length = oc_utf8_decode(text, &code);
        if (!length && json)
            end = stpcpy(end, "\\ufffd");
        else if (length && code == '\n' && indent)
            end = stpcpy(stpcpy(end, "\n"), indent);
        else if (length && (!is_control(code) || (code == '\t' && indent)))
            end = mempcpy(end, text, length);
        else
            end += sprintf(end, json || code > 0xFF ? "\\u%04x" : "\\x%02x", code);
        text += length ? length : 1;
    }
    return escaped;
}

const char *printable(const char *text) {
    return escape(text ? text : "", NULL, false);
}

const char *printable_lines(const char *text, const char *indent) {
    return escape(text, indent, false);
}

void warn_user(const char *message) {
    if (results)
        fflush(results);
    fprintf(stderr, "ocellus: %s\n", printable_lines(message, "  "));
}

void print_report(const cJSON *report) {
    print("%s\n", escape(cJSON_PrintUnformatted(report), NULL, true));
}

cJSON *append_object(cJSON *list) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToArray(list, object);
    return object;
}

void add_text(cJSON *object, const char *key, const char *text) {
    cJSON_AddItemToObject(object, key, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

void add_measure(cJSON *object, const char *key, double value) {
    cJSON_AddNumberToObject(object, key, strtod(formatted("%.7g", value), NULL));
}
