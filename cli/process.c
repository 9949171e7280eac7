#include "process.h"

#include "output.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct cleanup {
    struct cleanup *next;
    void (*call)(void *resource);
    void *resource;
} cleanup;

struct lifetime {
    lifetime *older;
    cleanup *cleanups;
};

static lifetime whole_process;
static lifetime *newest = &whole_process;
static lifetime *current = &whole_process;
static struct timespec started;
static oc_device *volatile planning;

void start(void) {
    clock_gettime(CLOCK_MONOTONIC, &started);
    signal(SIGXFSZ, SIG_IGN); // a write past the size limit then fails, and is undone
    // With no desktop session, Mesa's Vulkan layer for picking a display's GPU prints errors.
    if (!getenv("XDG_RUNTIME_DIR") && !getenv("MESA_VK_DEVICE_SELECT"))
        setenv("NODEVICE_SELECT", "1", 0);
    open_output();
}

static void interrupt(int number) {
    oc_device *device = planning;
    if (device)
        oc_device_interrupt(device);
    raise(number); // the handler has been reset
}

void watch_interrupts(oc_device *device) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    static struct sigaction before[COUNT(numbers)];
    const struct sigaction watching = {.sa_handler = interrupt, .sa_flags = SA_RESETHAND};
    planning = device;
    for (int i = 0; i < COUNT(numbers); i++) {
        if (device)
            sigaction(numbers[i], NULL, &before[i]);
        if (before[i].sa_handler != SIG_IGN)
            sigaction(numbers[i], device ? &watching : &before[i], NULL);
    }
}

double milliseconds_since_start(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)(now.tv_sec - started.tv_sec) * 1e3 +
           (double)(now.tv_nsec - started.tv_nsec) / 1e6;
}

static void clean_up(lifetime *ended) {
    while (ended->cleanups) {
        cleanup *latest = ended->cleanups;
        ended->cleanups = latest->next;
        latest->call(latest->resource);
        free(latest);
    }
}

void end_lifetime(lifetime *ended) {
    if (!ended)
        return;
    lifetime **link = &newest;
    while (*link != ended)
        link = &(*link)->older;
    *link = ended->older;
    clean_up(ended);
    free(ended);
}

lifetime *use_lifetime(lifetime *used) {
    lifetime *before = current;
    current = used ? used : &whole_process;
    return before;
}

void finish(exit_status status) {
    if (!close_output() && status == EXIT_DONE)
        status = EXIT_BAD_INPUT;
    while (newest->older)
        end_lifetime(newest);
    clean_up(&whole_process);
    exit(status);
}

_Noreturn void fail_for_memory(void) {
    fputs("ocellus: out of memory\n", stderr);
    finish(EXIT_UNSUPPORTED);
}

lifetime *new_lifetime(void) {
    lifetime *made = malloc(sizeof *made);
    if (!made)
        fail_for_memory();
    *made = (lifetime){.older = newest};
    return newest = made;
}

void at_finish(void (*call)(void *resource), void *resource) {
    cleanup *entry = malloc(sizeof *entry);
    if (!entry)
        fail_for_memory();
    *entry = (cleanup){current->cleanups, call, resource};
    current->cleanups = entry;
}

void *keep(void *from_malloc) {
    if (!from_malloc)
        fail_for_memory();
    at_finish(free, from_malloc);
    return from_malloc;
}

void *allocate(size_t count, size_t size) {
    return keep(calloc(count ? count : 1, size));
}

__attribute__((format(printf, 1, 0))) static char *format_list(const char *format,
                                                               va_list arguments) {
    char *text;
    return keep(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *formatted(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

void fail(exit_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    warn_user(format_list(format, arguments));
    va_end(arguments);
    finish(status);
}

void fail_with(const oc_error *error) {
    static const exit_status statuses[] = {
        [OC_WRONG_RESULT] = EXIT_WRONG_RESULT, [OC_INVALID] = EXIT_BAD_INPUT,
        [OC_UNSUPPORTED] = EXIT_UNSUPPORTED,   [OC_NO_DEVICE] = EXIT_NO_DEVICE,
        [OC_DEVICE_FAILED] = EXIT_NO_DEVICE,   [OC_OUT_OF_MEMORY] = EXIT_UNSUPPORTED,
    };
    fail(statuses[error->status], "%s", error->message);
}

void check(oc_status status, const oc_error *error) {
    if (status != OC_OK)
        fail_with(error);
}

static void destroy_file(void *file) {
    oc_file_destroy(file);
}

oc_file *keep_file(oc_file *file, const oc_error *error) {
    if (!file && error->status == OC_UNSUPPORTED) // that status would blame the model
        fail(EXIT_BAD_INPUT, "%s", error->message);
    if (!file)
        fail_with(error);
    at_finish(destroy_file, file);
    return file;
}

const char *load_text(const char *path) {
    oc_error error;
    char *text = oc_text_load(path, &error);
    if (!text)
        fail_with(&error);
    return keep(text);
}
