#include "base/scope.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = 16,
    FIRST_BLOCK_BYTES = 512,
};

// Under the address sanitizer each allocation is its own block, so that overruns are seen.
#ifdef __SANITIZE_ADDRESS__
enum {
    BLOCK_BYTES = 0
};
#else
enum {
    BLOCK_BYTES = 64 << 10
};
#endif

// The fuzzer sees an overrun of a single byte too.
#ifdef OC_FUZZING
#include <sanitizer/asan_interface.h>
#define FORBID(memory, bytes) __asan_poison_memory_region(memory, bytes)
#else
#define FORBID(memory, bytes) (void)0
#endif

typedef struct oc_scope_block {
    struct oc_scope_block *next;
    char *unused;
    size_t unused_bytes;
    size_t capacity;
} oc_scope_block;

typedef struct oc_scope_cleanup {
    struct oc_scope_cleanup *next;
    void (*call)(void *resource);
    void *resource;
} oc_scope_cleanup;

// Apart from oc_try, so that no local variable changes between setjmp and longjmp.
__attribute__((noinline)) static bool finishes(oc_scope *scope, void (*body)(void *),
                                               void *context) {
    jmp_buf way_out;
    if (setjmp(way_out))
        return false;
    scope->way_out = &way_out;
    body(context);
    scope->way_out = NULL;
    return true;
}

oc_status oc_try(oc_scope *scope, void (*body)(void *context), void *context, oc_error *error) {
    oc_scope outer = *scope;
    oc_error thrown = {0};
    scope->error = &thrown;
    bool finished = finishes(scope, body, context);
    scope->way_out = outer.way_out;
    scope->error = outer.error;
    scope->subject = outer.subject;
    if (finished)
        return OC_OK;
    if (error)
        *error = thrown;
    return thrown.status;
}

void oc_scope_release(oc_scope *scope) {
    for (oc_scope_cleanup *cleanup = scope->cleanups; cleanup; cleanup = cleanup->next)
        cleanup->call(cleanup->resource);
    scope->cleanups = NULL;
    while (scope->blocks) {
        oc_scope_block *block = scope->blocks;
        scope->blocks = block->next;
        free(block);
    }
}

void oc_throw(oc_scope *scope, oc_status status, const char *format, ...) {
    while (!scope->way_out)
        scope = scope->parent;
    va_list arguments;
    va_start(arguments, format);
    oc_fail_va(scope->error, status, format, arguments);
    va_end(arguments);
    if (scope->subject)
        oc_fail(scope->error, status, "%s: %s", scope->subject, scope->error->message);
    longjmp(*scope->way_out, 1);
}

void oc_check(oc_scope *scope, oc_status status) {
    if (status != OC_OK)
        oc_throw(scope, status, "%s", scope->error->message);
}

static void *allocate_or_null(oc_scope *scope, size_t asked) {
    size_t bytes = (asked + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    oc_scope_block *block = scope->blocks;
    if (!block || block->unused_bytes < bytes) {
        bool alone = bytes > BLOCK_BYTES / 4;
        // Blocks grow, since a plan has a small scope for each of its constants.
        size_t usual = block ? 2 * block->capacity : FIRST_BLOCK_BYTES;
        usual = usual > BLOCK_BYTES ? BLOCK_BYTES : usual;
        size_t capacity = alone || bytes > usual ? bytes : usual;
        block = calloc(1, sizeof *block + ALIGNMENT + capacity);
        if (!block)
            return NULL;
        block->unused = (char *)(block + 1);
        block->unused += -(uintptr_t)block->unused % ALIGNMENT;
        block->unused_bytes = block->capacity = capacity;
        FORBID(block->unused + asked, capacity + ALIGNMENT - asked);
        // A block that is full at once goes second, so that the first one's room is still used.
        oc_scope_block **place = alone && scope->blocks ? &scope->blocks->next : &scope->blocks;
        block->next = *place;
        *place = block;
    }
    void *memory = block->unused;
    block->unused += bytes;
    block->unused_bytes -= bytes;
    return memory;
}

void *oc_allocate(oc_scope *scope, size_t count, size_t size) {
    bool fits = size == 0 || count <= SIZE_MAX / 2 / size;
    void *memory = fits ? allocate_or_null(scope, count * size) : NULL;
    if (!memory)
        oc_throw(scope, OC_OUT_OF_MEMORY, "out of memory for %zu items of %zu bytes", count, size);
    return memory;
}

void oc_defer(oc_scope *scope, void (*cleanup)(void *resource), void *resource) {
    oc_scope_cleanup *entry = allocate_or_null(scope, sizeof *entry);
    if (!entry) {
        cleanup(resource);
        oc_throw(scope, OC_OUT_OF_MEMORY, "out of memory");
    }
    *entry = (oc_scope_cleanup){scope->cleanups, cleanup, resource};
    scope->cleanups = entry;
}

static void release_subscope(void *scope) {
    oc_scope_release(scope);
}

oc_scope *oc_subscope(oc_scope *parent) {
    oc_scope *scope = OC_NEW(parent, oc_scope, 1);
    *scope = (oc_scope){.parent = parent, .error = parent->error};
    oc_defer(parent, release_subscope, scope);
    return scope;
}

void *oc_copy(oc_scope *scope, const void *data, size_t bytes) {
    void *copy = oc_allocate(scope, bytes + 1, 1);
    if (bytes)
        memcpy(copy, data, bytes);
    return copy;
}

void *oc_make_room(oc_scope *scope, void *items, int count, int *capacity, size_t size) {
    if (count < *capacity)
        return items;
    if (count > INT_MAX / 2)
        oc_throw(scope, OC_OUT_OF_MEMORY, "a list has outgrown %d items", count);
    int larger = count ? 2 * count : 4;
    void *moved = oc_allocate(scope, larger, size);
    if (count)
        memcpy(moved, items, count * size);
    *capacity = larger;
    return moved;
}

OC_PRINTF(3, 0)
static void append_va(oc_scope *scope, oc_text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t room = text->capacity - text->length;
    size_t added = vsnprintf(room ? text->chars + text->length : NULL, room, format, again);
    va_end(again);
    if (added >= room) {
        size_t capacity = 2 * text->length + added + 1;
        char *moved = oc_allocate(scope, capacity, 1);
        if (text->length)
            memcpy(moved, text->chars, text->length);
        vsnprintf(moved + text->length, added + 1, format, arguments);
        text->chars = moved;
        text->capacity = capacity;
    }
    text->length += added;
}

void oc_append(oc_scope *scope, oc_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_va(scope, text, format, arguments);
    va_end(arguments);
}

char *oc_format(oc_scope *scope, const char *format, ...) {
    oc_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    append_va(scope, &text, format, arguments);
    va_end(arguments);
    return text.chars;
}
