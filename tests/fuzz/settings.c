// The targets for profiles, tunings and cache entries. The host devices pass over all of those, so
// plans are made for stand-ins: `reference` under another language.
#include "fuzz/fuzz.h"

#include "../cli/device_report.h"
#include "base/numbers.h"
#include "device/profile.h"
#include "diagnose/cases.h"
#include "plan/choice.h"
#include "support/extremes.h"

#include <string.h>

static oc_scope *current_scope;
static oc_bytes cached;

// The linker puts these two in place of the command line's `fail` and the library's oc_cache_get.
// NOLINTBEGIN(bugprone-reserved-identifier)
_Noreturn void __wrap_fail(exit_status status, const char *format, ...);
oc_blob __wrap_oc_cache_get(oc_scope *scope, const oc_cache *cache, uint64_t key);

void __wrap_fail(exit_status status, const char *format, ...) {
    oc_throw(current_scope, OC_INVALID, "status %d: %s", status, format);
}

// As if every entry held the input, under a sound checksum.
oc_blob __wrap_oc_cache_get(oc_scope *scope, const oc_cache *cache, uint64_t key) {
    (void)cache;
    (void)key;
    return (oc_blob){cached.size ? oc_copy(scope, cached.data, cached.size) : NULL, cached.size};
}
// NOLINTEND(bugprone-reserved-identifier)

static void build_nothing(oc_device *device, oc_program *const *programs, int count) {
    (void)device;
    (void)programs;
    (void)count;
}

static void close_device(void *device) {
    oc_device_close(device);
}

oc_device *open_stand_in(oc_scope *scope, oc_language language, const oc_profile *profile) {
    oc_backend *backend = OC_NEW(scope, oc_backend, 1);
    oc_device *device = open_fenced("reference", backend);
    oc_defer(scope, close_device, device);
    backend->language = language;
    backend->build_programs = build_nothing;
    backend->name = language == OC_LANGUAGE_GLSL_FRAGMENT ? "gles-fragment" : "gles";
    oc_limits *limits = &device->info.limits;
    limits->bindings = 8;
    if (language == OC_LANGUAGE_GLSL_FRAGMENT) {
        limits->texture_size = 2048;
        limits->texture_layers = 256;
        limits->render_targets = 4;
    } else {
        limits->group_threads = 256;
        limits->groups = 65535;
        limits->shared_bytes = 16384;
    }
    oc_check(scope, oc_open_within(device, profile, 0, &(int){0}, scope->error));
    return device;
}

// Three steps.
static void compose_network(oc_graph *graph, void *context) {
    (void)context;
    const oc_value *image = OC_INPUT(graph, OC_FLOAT32, 1, 4, 3, 3);
    const oc_value *sums = OC_NODE(graph, "Conv", image, OC_SEEDED(graph, OC_FLOAT32, 8, 4, 1, 1));
    oc_compose_output(graph, OC_NODE(graph, "GlobalMaxPool", sums));
}

static const oc_graph *network(void) {
    static oc_graph *graph;
    return graph ? graph : (graph = oc_graph_build(compose_network, NULL, NULL));
}

static void *allocate_in_scope(size_t bytes) {
    return oc_allocate(current_scope, bytes, 1);
}

static void leave_to_scope(void *memory) {
    (void)memory;
}

static void leave_lifetime(void *used) {
    use_lifetime(NULL);
    end_lifetime(used);
}

void fuzz_profile(oc_scope *scope, oc_bytes input) {
    current_scope = scope;
    cJSON_InitHooks(&(cJSON_Hooks){allocate_in_scope, leave_to_scope});
    lifetime *used = new_lifetime();
    use_lifetime(used);
    oc_defer(scope, leave_lifetime, used);
    const oc_profile *profile = find_profile(as_file(input));
    oc_check(scope,
             oc_choose_profile(&(oc_device_params){.profile = profile}, &profile, scope->error));
    bool draws = profile->api_count > 0 && strchr(profile->apis[0].name, '-');
    oc_language language = draws ? OC_LANGUAGE_GLSL_FRAGMENT : OC_LANGUAGE_GLSL_COMPUTE;
    plan_in(scope, open_stand_in(scope, language, profile), network(),
            &(oc_plan_params){.unchecked = true});
}

static void forget_entries(void *unused) {
    (void)unused;
    cached = (oc_bytes){0};
}

void fuzz_cache(oc_scope *scope, oc_bytes input) {
    cached = input;
    oc_defer(scope, forget_entries, NULL);
    const char *text = oc_copy(scope, input.data, input.size);
    if (strstr(text, "tuning")) {
        plan_in(scope, open_stand_in(scope, OC_LANGUAGE_GLSL_COMPUTE, NULL), network(),
                &(oc_plan_params){.unchecked = true, .tuning = text});
        return;
    }
    // This one is checked like a GPU, but has no shaders, and so can run.
    oc_device *device = open_stand_in(scope, OC_LANGUAGE_OPENACC, NULL);
    oc_load_choice(scope, device, 0);
    plan_in(scope, device, network(), NULL);
}
