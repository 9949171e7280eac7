// A scope is an arena with a way out: code that works in one allocates without checking and gives
// up with oc_throw. Whatever it holds outside the arena must be registered with oc_defer.
#pragma once

#include "base/error.h"

#include <setjmp.h>

typedef struct oc_scope {
    struct oc_scope_block *blocks;
    struct oc_scope_cleanup *cleanups;
    struct oc_scope *parent; // which takes the throws while this one is not under oc_try
    jmp_buf *way_out;
    oc_error *error;
    const char *subject; // if set, thrown messages begin with it
} oc_scope;

// Calls `body`, and returns the status that it threw, or OC_OK. Calls may nest. A zeroed scope is
// ready for use.
oc_status oc_try(oc_scope *scope, void (*body)(void *context), void *context, oc_error *error);

// Runs the deferred calls, the latest first, and frees the arena.
void oc_scope_release(oc_scope *scope);

// The rest may be called only under oc_try.
OC_PRINTF(3, 4) _Noreturn void oc_throw(oc_scope *scope, oc_status status, const char *format, ...);
// Throws unless `status` is OC_OK, for a call that was given `scope->error`.
void oc_check(oc_scope *scope, oc_status status);
// If this throws, it has called `cleanup` already.
void oc_defer(oc_scope *scope, void (*cleanup)(void *resource), void *resource);

// A scope for the rest of the current oc_try. It may be released early, and else goes with
// `parent`.
__attribute__((returns_nonnull)) oc_scope *oc_subscope(oc_scope *parent);

// Zeroed, aligned to 16 bytes and never null.
__attribute__((returns_nonnull)) void *oc_allocate(oc_scope *scope, size_t count, size_t size);
#define OC_NEW(scope, type, count) ((type *)oc_allocate(scope, count, sizeof(type)))
// The copy is followed by a zero byte.
__attribute__((returns_nonnull)) void *oc_copy(oc_scope *scope, const void *data, size_t bytes);
OC_PRINTF(2, 3) char *oc_format(oc_scope *scope, const char *format, ...);

// A growing array: `OC_LIST(int) sizes = {0}; OC_PUSH(scope, sizes, 3);`. Growing moves the items.
#define OC_LIST(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        int count;                                                                                 \
        int capacity;                                                                              \
    }
#define OC_PUSH(scope, list, ...)                                                                  \
    do {                                                                                           \
        __typeof__(*(list).items) pushed_item = __VA_ARGS__;                                       \
        (list).items = oc_make_room(scope, (list).items, (list).count, &(list).capacity,           \
                                    sizeof(__typeof__(pushed_item)));                              \
        (list).items[(list).count++] = pushed_item;                                                \
    } while (0)
void *oc_make_room(oc_scope *scope, void *items, int count, int *capacity, size_t size);

// A growing string; `chars` is null until the first append.
typedef struct oc_text {
    char *chars;
    size_t length;
    size_t capacity;
} oc_text;

OC_PRINTF(3, 4) void oc_append(oc_scope *scope, oc_text *text, const char *format, ...);
