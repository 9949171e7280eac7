// Finding the module, and learning whether it is safe to use. GCC's runtime answers any error by
// ending the process, so a child goes first. That child is a program of its own, because CUDA does
// not survive a fork.
#include "device/openacc/module.h"
#include "device/openacc/openacc.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_REPORT = 2048
};

static const char *beside_library(oc_scope *scope, const char *name) {
    Dl_info library;
    const char *path = dladdr(&oc_openacc_backend, &library) ? library.dli_fname : "";
    const char *slash = strrchr(path, '/');
    return slash ? oc_format(scope, "%.*s/%s", (int)(slash - path), path, name) : name;
}

// Returns an error number.
static int spawn(char *const *arguments, int output, pid_t *child) {
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure)
        return failure;
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO && !failure; stream++)
        failure = posix_spawn_file_actions_adddup2(&actions, output, stream);
    if (!failure)
        failure = posix_spawn(child, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

// Keeps the end of what arrives, as one line.
static void read_report(int input, char report[MAX_REPORT]) {
    size_t length = 0;
    for (char letter; TEMP_FAILURE_RETRY(read(input, &letter, 1)) == 1;) {
        if (length == MAX_REPORT - 1)
            memmove(report, report + 1, --length);
        if (letter > ' ' || (length && report[length - 1] != ' '))
            report[length++] = letter > ' ' ? letter : ' ';
    }
    report[length - (length && report[length - 1] == ' ')] = '\0';
}

static void probe(oc_scope *scope, int index) {
    char *arguments[] = {(char *)beside_library(scope, "ocellus-openacc-probe"),
                         oc_format(scope, "%d", index), NULL};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        oc_throw(scope, OC_NO_DEVICE, "cannot make a pipe: %s", strerror(errno));
    pid_t child;
    char report[MAX_REPORT];
    int failure = spawn(arguments, ends[1], &child);
    close(ends[1]);
    read_report(ends[0], report);
    close(ends[0]);
    if (failure)
        oc_throw(scope, OC_NO_DEVICE, "cannot start %s: %s", arguments[0], strerror(failure));
    // The verdict is in the text, since an application that reaps children takes their statuses.
    TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    if (!strstr(report, OPENACC_PROBE_PASSED))
        oc_throw(scope, OC_NO_DEVICE, "the OpenACC runtime failed in a trial process: %s",
                 *report ? report : "it ended without a word");
}

static void check_same_kernels(oc_scope *scope, const char *path, const openacc_module *module) {
    if (!module || strcmp(module->sources->hash, oc_kernel_sources.hash) != 0)
        oc_throw(scope, OC_NO_DEVICE, "%s is from another build of Ocellus", path);
}

void *oc_openacc_load(oc_scope *scope, int index) {
    const char *path = beside_library(scope, "libocellus-openacc.so");
    if (!strchr(path, '/') || access(path, F_OK) != 0)
        oc_throw(scope, OC_NO_DEVICE,
                 "%s was not built, or not installed; it needs GCC 10 or later, and the CMake "
                 "option OCELLUS_OPENACC other than off",
                 path);
    probe(scope, index);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL); // never unloaded, like any driver
    if (!handle)
        oc_throw(scope, OC_NO_DEVICE, "%s", dlerror());
    check_same_kernels(scope, path, dlsym(handle, "oc_openacc_module"));
    return handle;
}
