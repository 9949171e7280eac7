#include "child.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

child start_child(void (*work)(void *context, FILE *parent), void *context, int seconds) {
    int ends[2];
    fflush(NULL); // a driver that calls exit() would write it again
    pid_t process = pipe(ends) == 0 ? fork() : -1;
    if (process < 0)
        fail(EXIT_NO_DEVICE, "cannot start a process to test the device in: %s", strerror(errno));
    if (process == 0) {
        // Not SIGKILL, which the next start would take for a crash of the driver's.
        signal(SIGTERM, SIG_DFL);
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        FILE *parent = fdopen(ends[1], "w");
        if (parent && setvbuf(parent, NULL, _IONBF, 0) == 0)
            work(context, parent);
        _exit(0);
    }
    close(ends[1]);
    return (child){process, ends[0], seconds, false};
}

bool receive(child *from, void *message, size_t bytes) {
    for (size_t filled = 0; filled < bytes;) {
        from->has_hung =
            poll(&(struct pollfd){from->pipe, POLLIN, 0}, 1, 1000 * from->seconds) == 0;
        ssize_t got =
            from->has_hung ? 0 : read(from->pipe, (char *)message + filled, bytes - filled);
        if (got <= 0)
            return false;
        filled += got;
    }
    return true;
}

const char *end_child(const child *ended) {
    int status = 0;
    close(ended->pipe);
    kill(ended->process, SIGKILL); // the way that a dead one ended stands
    waitpid(ended->process, &status, 0);
    if (ended->has_hung)
        return formatted("the driver hung: nothing came for %d seconds", ended->seconds);
    if (WIFSIGNALED(status))
        return formatted("the driver crashed (%s)", strsignal(WTERMSIG(status)));
    return formatted("the driver ended the process, with status %d", WEXITSTATUS(status));
}
