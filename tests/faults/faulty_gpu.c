// The faults, apart from how each API shows them.
#include "faulty_gpu.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    MOST_HANDLES = 4096
};

bool is_lost;

// Faults of a compiler, as changes to the source.
static const struct {
    const char *fault;
    const char *old;
    const char *new;
} mistakes[] = {
    {"mediump", "precision highp float", "precision mediump float"},
    {"short_loops", "100000", "50000"},
    {"tanh", "void main",
     "#define tanh(x) ((exp(2.0 * (x)) - 1.0) / (exp(2.0 * (x)) + 1.0))\nvoid main"},
    {"tile", "= binding1[",
     "= uint(gl_WorkGroupID.x != 1u || gl_LocalInvocationID.x != 0u) * binding1["},
    {"tile", "= texelFetch(binding1",
     "= uint(ivec2(gl_FragCoord) != ivec2(5, 1)) * texelFetch(binding1"},
    {"zeros", "= texelFetch(binding1", "= 0u * texelFetch(binding1"},
    {"nan", "= binding1[", "= 0x7fc00000u | binding1["},
    {"shift", "= binding1[", "= binding1[1 + "},
    {"shared_memory", "= exchange[", "= 0u * exchange["},
    {"no_barriers", "barrier(CLK_LOCAL_MEM_FENCE);", ""},
    // No fault, but Arm's extension, which no driver here has.
    {"arm_dots", "__kernel",
     "#define arm_dot(a, b) (a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w)\n__kernel"},
};

static bool is_set_to(const char *setting, const char *value) {
    const char *text = getenv(setting);
    return text && !strcmp(text, value);
}

bool is_fault(const char *name) {
    return is_set_to("FAULTY_GPU_FAULT", name);
}

static bool strikes(const char *name, traits program) {
    return is_fault(name) && (program.is_weighted || !is_set_to("FAULTY_GPU_IN", "weighted")) &&
           (program.is_cooperative || !is_set_to("FAULTY_GPU_IN", "cooperative"));
}

void note(const char *line) {
    const char *path = getenv("FAULTY_GPU_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (log) {
        fprintf(log, "%s\n", line);
        fclose(log);
    }
}

traits *traits_of(uint64_t handle) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint64_t handles[MOST_HANDLES];
    static traits known[MOST_HANDLES];
    pthread_mutex_lock(&lock);
    int index = 0;
    while (handles[index] && handles[index] != handle)
        if (++index == MOST_HANDLES)
            abort();
    handles[index] = handle;
    pthread_mutex_unlock(&lock);
    return &known[index];
}

traits read_traits(const char *source) {
    const char *size = strstr(source, "local_size_x = ");
    return (traits){.threads = size ? (int)strtol(strchr(size, '=') + 1, NULL, 10) : 0,
                    .is_weighted = strstr(source, "binding2"),
                    .is_cooperative = strstr(source, "barrier(")};
}

char *miscompile(const char *source) {
    char *text;
    size_t bytes;
    FILE *stream = open_memstream(&text, &bytes);
    traits program = read_traits(source);
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
        for (const char *at;
             strikes(mistakes[i].fault, program) && (at = strstr(source, mistakes[i].old));
             source = at + strlen(mistakes[i].old))
            fprintf(stream, "%.*s%s", (int)(at - source), source, mistakes[i].new);
    }
    fputs(source, stream);
    fclose(stream);
    return text;
}

static void crash(void) {
    prctl(PR_SET_DUMPABLE, 0);
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
}

bool build_fails(traits program) {
    if (strikes("crash_building", program))
        crash();
    return strikes("build", program) || (is_fault("link_limit") && program.threads > 128);
}

launch_outcome launch(traits program) {
    if (strikes("crash_launching", program))
        crash();
    if (strikes("hang", program)) {
        note("hang");
        for (;;)
            pause();
    }
    is_lost |= strikes("lost", program);
    if (is_lost || strikes("drop", program) ||
        (strikes("wrong_binary", program) && program.is_loaded))
        return LAUNCH_IS_DROPPED;
    bool has_limit = is_fault("refusal") || is_fault("kernel_limit") || is_fault("event_error");
    return has_limit && program.threads > 64 ? LAUNCH_IS_REFUSED : LAUNCH_RUNS;
}
