#include "soak/ledger.h"

#include <glob.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_SITES = 4096,
    MOST_REQUESTS = 1 << 18,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *trees[RESOURCES];
static holdings held;

static struct {
    bool is_on;
    bool is_paused;
    request_kind kind;
    int turn;
    int count;
    const char *refused;
} watch;

static struct {
    const void *address;
    int count;
} sites[MOST_SITES];
static int site_count;
static request requests[MOST_REQUESTS];

static int compare_handles(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static const void *key_of(uintptr_t handle) {
    return (const void *)handle; // NOLINT(performance-no-int-to-ptr): it is only compared
}

void note_taken(resource kind, uintptr_t handle) {
    pthread_mutex_lock(&lock);
    if (handle && !tfind(key_of(handle), &trees[kind], compare_handles)) {
        tsearch(key_of(handle), &trees[kind], compare_handles);
        held.counts[kind]++;
    }
    pthread_mutex_unlock(&lock);
}

void note_returned(resource kind, uintptr_t handle) {
    pthread_mutex_lock(&lock);
    if (tdelete(key_of(handle), &trees[kind], compare_handles))
        held.counts[kind]--;
    pthread_mutex_unlock(&lock);
}

bool is_held(resource kind, uintptr_t handle) {
    pthread_mutex_lock(&lock);
    bool is_found = tfind(key_of(handle), &trees[kind], compare_handles);
    pthread_mutex_unlock(&lock);
    return is_found;
}

static void keep_key(void *key) {
    (void)key;
}

int forget_all(resource kind) {
    pthread_mutex_lock(&lock);
    int count = held.counts[kind];
    tdestroy(trees[kind], keep_key);
    trees[kind] = NULL;
    held.counts[kind] = 0;
    pthread_mutex_unlock(&lock);
    return count;
}

holdings count_holdings(void) {
    holdings now = held;
    glob_t open_files = {0};
    glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &open_files);
    for (size_t i = 0; i < open_files.gl_pathc; i++) {
        // Mesa writes its cache on a thread of its own.
        char target[4096] = "";
        now.counts[DESCRIPTOR] += readlink(open_files.gl_pathv[i], target, sizeof target - 1) > 0 &&
                                  !strstr(target, "mesa_shader_cache");
    }
    globfree(&open_files);
    return now;
}

const char *changed_since(const holdings *before) {
#define AS_TEXT(name) #name,
    static const char *const names[] = {NULL, EACH_RESOURCE(AS_TEXT) "DESCRIPTOR"};
    holdings now = count_holdings();
    for (int kind = 0; kind < RESOURCES; kind++)
        if (now.counts[kind] != before->counts[kind])
            return names[kind];
    return NULL;
}

void watch_requests(request_kind kind, int turn) {
    watch = (__typeof__(watch)){.is_on = true, .kind = kind, .turn = turn};
    if (turn < 0)
        site_count = 0;
}

void pause_watching(bool is_paused) {
    watch.is_paused = is_paused;
}

int stop_watching(void) {
    watch.is_on = false;
    return watch.count;
}

static void note_request(const char *name, const void *site, int turn) {
    int place = 0;
    while (place < site_count && sites[place].address != site)
        place++;
    if (place == MOST_SITES || turn == MOST_REQUESTS)
        abort();
    if (place == site_count)
        sites[site_count++] = (__typeof__(*sites)){site, 0};
    requests[turn] = (request){name, sites[place].count++};
}

bool is_refused(request_kind kind, const char *name, const void *site) {
    if (!watch.is_on || watch.is_paused || kind != watch.kind)
        return false;
    pthread_mutex_lock(&lock);
    int turn = watch.count++;
    if (watch.turn < 0)
        note_request(name, site, turn);
    if (turn == watch.turn)
        watch.refused = name;
    pthread_mutex_unlock(&lock);
    return turn == watch.turn;
}

const char *refused_request(void) {
    return watch.refused;
}

request request_at(int turn) {
    return requests[turn];
}
