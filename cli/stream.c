#include "stream.h"

#include "model.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <string.h>

enum {
    KEPT_SIZES = 4,
    RATE_WINDOW = 30,  // frames
    LONGEST_WAIT = 100 // milliseconds; a driver's thread may be the one that takes a signal
};

typedef struct prepared {
    oc_image like;
    lifetime *lifetime;
    void *state;
} prepared;

// One that has been started, and not yet reported.
typedef struct open_frame {
    lifetime *lifetime; // null if there is none
    frame seen;         // without its pixels
    void *state;
    uint64_t started;
} open_frame;

typedef struct stream {
    const stream_task *task;
    prepared sizes[KEPT_SIZES]; // the latest first
    open_frame open;
    int64_t reported;
    int64_t dropped;
    int64_t damaged;
    int64_t unreadable;
    double first_ms;
    double recent_ms[RATE_WINDOW];
} stream;

static volatile sig_atomic_t is_stopping;

static void stop(int number) {
    (void)number;
    is_stopping = true;
}

// A second signal ends the process at once.
static void stop_on_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM};
    const struct sigaction stopping = {.sa_handler = stop, .sa_flags = SA_RESETHAND | SA_RESTART};
    for (int i = 0; i < COUNT(numbers); i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &stopping, NULL);
    }
}

// Over the latest frames, this one included; NaN for the first.
static double note_time(stream *job) {
    double now = milliseconds_since_start();
    int64_t span = job->reported < RATE_WINDOW ? job->reported : RATE_WINDOW;
    double then = job->recent_ms[(job->reported - span) % RATE_WINDOW];
    job->recent_ms[job->reported % RATE_WINDOW] = now;
    job->first_ms = job->reported ? job->first_ms : now;
    return span ? 1e3 * (double)span / (now - then) : NAN;
}

static void report_open_frame(stream *job) {
    open_frame *open = &job->open;
    if (!open->lifetime)
        return;
    lifetime *outer = use_lifetime(open->lifetime);
    const frame *seen = &open->seen;
    cJSON *line = cJSON_CreateObject();
    cJSON_AddNumberToObject(line, "frame", (double)job->reported);
    cJSON_AddNumberToObject(line, "time", round(seen->shot.seconds * 1e6) / 1e6);
    add_text(line, "file", seen->file);
    cJSON_AddNumberToObject(line, "dropped", seen->shot.dropped);
    cJSON_AddNumberToObject(line, "damaged", seen->shot.damaged);
    if (seen->problem) {
        add_text(line, "error", seen->problem);
        warn_user(seen->problem);
    } else {
        job->task->report(open->state, open->started, job->reported, line);
    }
    add_measure(line, "fps", note_time(job));
    print_report(line);
    is_stopping |= !flush_output();
    job->reported++;
    job->dropped += seen->shot.dropped;
    job->damaged += seen->shot.damaged;
    job->unreadable += seen->problem != NULL;
    use_lifetime(outer);
    end_lifetime(open->lifetime);
    open->lifetime = NULL;
}

static bool is_alike(const oc_image *a, const oc_image *b) {
    return a->format == b->format && a->width == b->width && a->height == b->height;
}

// The oldest goes only once the new one is there, so that the device keeps the weights.
static const prepared *prepare(stream *job, const oc_image *image) {
    int place = 0;
    while (place < KEPT_SIZES - 1 && !is_alike(&job->sizes[place].like, image))
        place++;
    prepared found = job->sizes[place];
    if (!is_alike(&found.like, image)) {
        report_open_frame(job);
        lifetime *oldest = found.lifetime;
        found = (prepared){.like = *image, .lifetime = new_lifetime()};
        lifetime *outer = use_lifetime(found.lifetime);
        found.state = job->task->prepare(job->task->context, image);
        use_lifetime(outer);
        end_lifetime(oldest);
    }
    memmove(job->sizes + 1, job->sizes, place * sizeof found);
    job->sizes[0] = found;
    return &job->sizes[0];
}

static void start_frame(stream *job, const frame *next) {
    open_frame opened = {.seen = *next};
    if (!next->problem) {
        const prepared *size = prepare(job, &next->shot.image);
        lifetime *outer = use_lifetime(size->lifetime);
        opened.state = size->state;
        opened.started = job->task->start(size->state, &next->shot.image);
        use_lifetime(outer);
    }
    report_open_frame(job);
    opened.lifetime = new_lifetime();
    lifetime *outer = use_lifetime(opened.lifetime);
    opened.seen.file = next->file ? formatted("%s", next->file) : NULL;
    opened.seen.problem = next->problem ? formatted("%s", next->problem) : NULL;
    use_lifetime(outer);
    job->open = opened;
}

static void summarise(const stream *job) {
    const char *text =
        formatted("%" PRId64 " frame%s", job->reported, job->reported == 1 ? "" : "s");
    if (job->reported > 1) {
        double span = job->recent_ms[(job->reported - 1) % RATE_WINDOW] - job->first_ms;
        text = formatted("%s, %.1f a second", text, 1e3 * (double)(job->reported - 1) / span);
    }
    if (job->dropped)
        text = formatted("%s; %" PRId64 " more were dropped, %" PRId64 " of them damaged", text,
                         job->dropped, job->damaged);
    if (job->unreadable)
        text = formatted("%s; %" PRId64 " could not be read", text, job->unreadable);
    warn_user(text);
}

exit_status run_stream(const arguments *given, const char *path, const stream_task *task) {
    int64_t left = option_integer(given, OPTION_FRAMES, 1, INT_MAX, 0);
    left = left ? left : INT64_MAX;
    device_options(given); // what it reads once must outlast each plan
    stop_on_signals();
    frame_source *source = open_frames(given, path);
    stream job = {.task = task};
    oc_error error;
    frame_news news = FRAME_NOT_YET;
    while (left > 0 && !is_stopping && (news == FRAME_READY || news == FRAME_NOT_YET)) {
        // A result is not held back for a frame that has yet to come.
        frame next;
        news = next_frame(source, job.open.lifetime ? 0 : LONGEST_WAIT, &next, &error);
        if (news == FRAME_READY)
            start_frame(&job, &next);
        left -= news == FRAME_READY;
        if (news != FRAME_READY || !task->overlaps)
            report_open_frame(&job);
    }
    report_open_frame(&job);
    summarise(&job);
    // Ctrl-C stops the writer of a pipe too, maybe within a frame.
    if (news == FRAMES_FAILED && !is_stopping)
        fail_with(&error);
    return job.unreadable ? EXIT_BAD_INPUT : EXIT_DONE;
}
