// What the linker puts in place of the library's calls for memory, threads and streams.
#include "base/scope.h"
#include "soak/ledger.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <pthreadpool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)
#define WRAPPED(name) __typeof__(name) __real_##name, __wrap_##name
#define IS_REFUSED(name) is_refused(ALLOCATIONS, #name, __builtin_return_address(0))

#define TAKES(kind, type, name, parameters, arguments, failure)                                    \
    WRAPPED(name);                                                                                 \
    type __wrap_##name parameters {                                                                \
        if (IS_REFUSED(name)) {                                                                    \
            errno = ENOMEM;                                                                        \
            return failure;                                                                        \
        }                                                                                          \
        type taken = __real_##name arguments;                                                      \
        if (kind != NO_RESOURCE && taken != failure)                                               \
            note_taken(kind, (uintptr_t)taken);                                                    \
        return taken;                                                                              \
    }

#define RETURNS(kind, type, name)                                                                  \
    WRAPPED(name);                                                                                 \
    void __wrap_##name(type taken) {                                                               \
        note_returned(kind, (uintptr_t)taken);                                                     \
        __real_##name(taken);                                                                      \
    }

TAKES(HEAP_BLOCK, void *, malloc, (size_t bytes), (bytes), NULL)
TAKES(HEAP_BLOCK, void *, calloc, (size_t count, size_t size), (count, size), NULL)
TAKES(HEAP_BLOCK, void *, aligned_alloc, (size_t unit, size_t bytes), (unit, bytes), NULL)
TAKES(HEAP_BLOCK, char *, strdup, (const char *text), (text), NULL)
RETURNS(HEAP_BLOCK, void *, free)
TAKES(LOCALE, locale_t, newlocale, (int mask, const char *name, locale_t base), (mask, name, base),
      NULL)
RETURNS(LOCALE, locale_t, freelocale)
TAKES(THREAD_POOL, pthreadpool_t, pthreadpool_create, (size_t threads), (threads), NULL)
RETURNS(THREAD_POOL, pthreadpool_t, pthreadpool_destroy)
TAKES(NO_RESOURCE, FILE *, fopen, (const char *path, const char *mode), (path, mode), NULL)
TAKES(NO_RESOURCE, int, pthread_create,
      (pthread_t * thread, const pthread_attr_t *how, void *(*body)(void *), void *context),
      (thread, how, body, context), EAGAIN)
// A fixed mapping takes the place of part of another.
TAKES((flags & MAP_FIXED ? NO_RESOURCE : MAPPING), void *, mmap,
      (void *at, size_t bytes, int access, int flags, int file, off_t from),
      (at, bytes, access, flags, file, from), MAP_FAILED)

WRAPPED(munmap);
int __wrap_munmap(void *at, size_t bytes) {
    note_returned(MAPPING, (uintptr_t)at);
    return __real_munmap(at, bytes);
}

// Most requests to a scope never reach the heap, though any of them may.
WRAPPED(oc_allocate);
void *__wrap_oc_allocate(oc_scope *scope, size_t count, size_t size) {
    return IS_REFUSED(oc_allocate) ? __real_oc_allocate(scope, SIZE_MAX, 1)
                                   : __real_oc_allocate(scope, count, size);
}

WRAPPED(oc_defer);
void __wrap_oc_defer(oc_scope *scope, void (*cleanup)(void *resource), void *taken) {
    if (IS_REFUSED(oc_defer)) {
        cleanup(taken);
        oc_throw(scope, OC_OUT_OF_MEMORY, "out of memory");
    }
    __real_oc_defer(scope, cleanup, taken);
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)
