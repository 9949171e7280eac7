// Counts what the library takes from the system and from drivers, and refuses one request of them.
// The linker routes the library's calls through heap.c and drivers.c, which report here.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum request_kind {
    ALLOCATIONS,
    DRIVER_CALLS,
} request_kind;

// Those from BUFFER on belong to a context in OpenGL ES.
// clang-format off
#define EACH_RESOURCE(X)                                                                           \
    X(HEAP_BLOCK) X(MAPPING) X(THREAD_POOL) X(LOCALE)                                              \
    X(CONTEXT) X(SURFACE) X(QUEUE) X(EVENT) X(KERNEL) X(INSTANCE) X(MEMORY) X(COMMAND_POOL)        \
    X(DESCRIPTOR_POOL) X(SET_LAYOUT) X(PIPELINE_LAYOUT) X(PIPELINE_CACHE) X(IMAGE)                 \
    X(BUFFER) X(TEXTURE) X(FRAMEBUFFER) X(VERTEX_ARRAY) X(SAMPLER) X(SHADER) X(PROGRAM) X(FENCE)

typedef enum resource {
    NO_RESOURCE,
#define AS_ENUMERATOR(name) name,
    EACH_RESOURCE(AS_ENUMERATOR)
#undef AS_ENUMERATOR
    DESCRIPTOR, // of a file; the system counts these
    RESOURCES
} resource;
// clang-format on

typedef struct holdings {
    int counts[RESOURCES];
} holdings;

holdings count_holdings(void);
// The name of a resource of which more or fewer are held now; null if there is none.
const char *changed_since(const holdings *before);

// Both pass over a zero, and the second over what it does not know.
void note_taken(resource kind, uintptr_t handle);
void note_returned(resource kind, uintptr_t handle);
bool is_held(resource kind, uintptr_t handle);
// Returns how many there were.
int forget_all(resource kind);

// Numbers the requests of that kind from 0, and refuses number `turn`; -1 for none.
void watch_requests(request_kind kind, int turn);
// Meanwhile, requests are neither numbered nor refused.
void pause_watching(bool is_paused);
// Returns how many there were.
int stop_watching(void);
// `site` is the caller's address.
bool is_refused(request_kind kind, const char *name, const void *site);
// The function that was refused, or null.
const char *refused_request(void);

typedef struct request {
    const char *name;
    int repeat; // how many came from the same code before it
} request;

// Of the latest watch that refused none.
request request_at(int turn);

// The OpenGL ES objects that went only with their context, since the last call.
int take_objects_left_to_contexts(void);
