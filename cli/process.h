// The life of the process: memory that lasts until it ends, and the ways that it ends.
#pragma once

#include <ocellus/io.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define PRINTF(format_position)                                                                    \
    __attribute__((format(printf, format_position, (format_position) + 1)))

typedef enum exit_status {
    EXIT_DONE,
    EXIT_WRONG_RESULT,
    EXIT_BAD_INPUT,
    EXIT_UNSUPPORTED,
    EXIT_NO_DEVICE,
} exit_status;

// Starts the clock, and takes standard output away from the drivers.
void start(void);
double milliseconds_since_start(void);

// While it is not null, Ctrl-C and the like tell that device that its driver has not crashed.
void watch_interrupts(oc_device *device);

// Makes the calls given to at_finish, the latest first, and exits.
_Noreturn void finish(exit_status status);
void at_finish(void (*call)(void *resource), void *resource);

// While a lifetime is in use, whatever would last until finish lasts only until that one is ended.
// Null stands for the process's own.
typedef struct lifetime lifetime;
lifetime *new_lifetime(void);
lifetime *use_lifetime(lifetime *used); // returns the one that was
void end_lifetime(lifetime *ended);     // accepts null

PRINTF(2) _Noreturn void fail(exit_status status, const char *format, ...);
_Noreturn void fail_with(const oc_error *error);
// `status` is that of a call that was given `error`.
void check(oc_status status, const oc_error *error);

// Takes what a call that was given `error` returned.
oc_file *keep_file(oc_file *file, const oc_error *error);
const char *load_text(const char *path);

_Noreturn void fail_for_memory(void);
// None of these returns null, and what they return is freed by finish.
__attribute__((returns_nonnull)) void *keep(void *from_malloc);
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size); // zeroed
#define NEW(type, count) ((type *)allocate(count, sizeof(type)))
PRINTF(1) __attribute__((returns_nonnull)) char *formatted(const char *format, ...);
