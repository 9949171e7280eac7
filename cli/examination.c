#include "examination.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_HANGS = 2
}; // after that the rest would only take as long again

// The child sends one for opening the device, and one for each probe.
typedef struct message {
    oc_device_info info;
    oc_error outcome;
} message;

typedef struct child {
    pid_t process;
    int pipe;
    bool has_hung;
} child;

static _Noreturn void serve(const oc_device_params *params, int first_probe, int pipe) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    FILE *stream = fdopen(pipe, "w");
    message next = {0};
    oc_device *device = oc_device_open(params, &next.outcome);
    if (device)
        next = (message){.info = *oc_device_describe(device)};
    watch_interrupts(device);
    for (int index = first_probe;
         stream && fwrite(&next, sizeof next, 1, stream) == 1 && fflush(stream) == 0; index++) {
        if (!device || !oc_probe_at(index, &(oc_probe){0}))
            break;
        next.outcome.status = oc_probe_run(device, index, &next.outcome);
    }
    _exit(0);
}

static child start_child(const oc_device_params *params, int first_probe) {
    int ends[2];
    fflush(NULL); // a driver that calls exit() would write it again
    pid_t process = pipe(ends) == 0 ? fork() : -1;
    if (process < 0)
        fail(EXIT_NO_DEVICE, "cannot start a process to test the device in: %s", strerror(errno));
    if (process == 0)
        serve(params, first_probe, ends[1]);
    close(ends[1]);
    return (child){process, ends[0], false};
}

static bool receive(child *from, int seconds, message *received) {
    for (size_t filled = 0; filled < sizeof *received;) {
        from->has_hung = poll(&(struct pollfd){from->pipe, POLLIN, 0}, 1, 1000 * seconds) == 0;
        ssize_t bytes =
            from->has_hung ? 0
                           : read(from->pipe, (char *)received + filled, sizeof *received - filled);
        if (bytes <= 0)
            return false;
        filled += bytes;
    }
    return true;
}

// Returns how it ended, for a child that should have gone on.
static const char *end_child(const child *ended, int seconds) {
    int status = 0;
    close(ended->pipe);
    kill(ended->process, SIGKILL); // the way that a dead one ended stands
    waitpid(ended->process, &status, 0);
    if (ended->has_hung)
        return formatted("the driver hung: nothing came for %d seconds", seconds);
    if (WIFSIGNALED(status))
        return formatted("the driver crashed (%s)", strsignal(WTERMSIG(status)));
    return formatted("the driver ended the process, with status %d", WEXITSTATUS(status));
}

static void add_result(examination *found, const char *failure) {
    probe_result *result = &found->results[found->result_count];
    oc_probe_at(found->result_count++, &result->probe);
    result->failure = failure;
}

// Returns whether the child hung.
static bool follow_child(const oc_device_params *params, int seconds, int probe_count,
                         examination *found) {
    child examiner = start_child(params, found->result_count);
    message next;
    bool is_alive = receive(&examiner, seconds, &next);
    bool is_open = is_alive && next.outcome.status == OC_OK;
    if (is_alive && next.outcome.status == OC_INVALID) {
        end_child(&examiner, seconds);
        fail_with(&next.outcome);
    }
    found->info = is_open ? next.info : found->info;
    while (is_open && found->result_count < probe_count &&
           (is_alive = receive(&examiner, seconds, &next)))
        add_result(found,
                   next.outcome.status == OC_OK ? NULL : formatted("%s", next.outcome.message));
    const char *ending = end_child(&examiner, seconds);
    const char *cause = is_alive ? formatted("%s", next.outcome.message) : ending;
    if (!is_open && found->result_count == 0) {
        found->missing = cause;
        found->died_on_opening = !is_alive;
    } else if (!is_open || !is_alive) {
        add_result(found, cause);
    }
    return examiner.has_hung;
}

examination examine_device(const oc_device_params *params, int seconds) {
    int probe_count = 0;
    while (oc_probe_at(probe_count, &(oc_probe){0}))
        probe_count++;
    examination found = {.results = NEW(probe_result, probe_count)};
    snprintf(found.info.name, sizeof found.info.name, "%s", params->name);
    for (int hangs = 0; !found.missing && found.result_count < probe_count && hangs < MOST_HANGS;)
        hangs += follow_child(params, seconds, probe_count, &found);
    return found;
}
