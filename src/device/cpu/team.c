// Steps are many and short, so the threads enter the pool once for a whole list. Each takes its own
// share of a job's parts, which keeps a picture's rows in one core's cache from job to job, and
// then what others have left. A job is over when its parts are, so a late thread holds up nobody.
#include "device/cpu/team.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "simd/sets.h"

#include <math.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    LEAST_SHARE_CYCLES = 6000, // below this, fetching from another core costs more than it saves
    BALANCED_PART_CYCLES = 150000,
    WAKING_CYCLES = 4000000, // a call on its own is worth waking threads for
    MOST_PARTS_A_THREAD = 4,
    GATHER_CYCLES = 40,              // for a vector, at the least
    SPINS_BEFORE_YIELDING = 1000000, // on a busy machine, yielding loses a whole time slice
    TIME_ALONE = 20,                 // as a multiple of what waiting for a thread cost
};

// In milliseconds.
static const double longest_wake_up = 0.5;
static const double longest_time_alone = 200;

typedef struct counter {
    _Alignas(OC_CACHE_LINE) atomic_int value;
} counter;

typedef struct shared_job {
    const oc_job *job;
    oc_extent unit; // cuts fall on its multiples
    oc_extent pieces;
    int parts;
    int threads;
    counter *taken; // from each thread's share
    counter *done;
} shared_job;

struct oc_team {
    pthreadpool_t pool;
    int threads;
    shared_job *jobs;
    int count;
    char *scratch;
    size_t scratch_bytes;
    double finished; // when the first thread last saw all jobs done
    double alone_until;
};

static void run_gather_blocks(const oc_job *job, const oc_part *part, char *scratch) {
    (void)scratch;
    oc_run_blocks(job->call, part->column, part->size.columns);
}

oc_job *oc_prepare_job(const oc_job_request *request, int set) {
    const oc_kernel_call *call = request->call;
    oc_job *job = call->kernel->prepare_job && set != OC_NO_SET
                      ? call->kernel->prepare_job[set](request)
                      : NULL;
    if (!job) {
        job = OC_NEW(request->scope, oc_job, 1);
        const tensor *largest = &call->launch.output;
        for (const tensor *t = call->params; t < (tensor *)call->params + call->input_count; t++)
            largest =
                oc_layout_vectors(t->layout) > oc_layout_vectors(largest->layout) ? t : largest;
        *job = (oc_job){.method = "gather",
                        .run = run_gather_blocks,
                        .follows_memory = true,
                        .outers = 1,
                        .grid = {1, 1, oc_call_blocks(call)},
                        .cycles = oc_layout_vectors(largest->layout) * GATHER_CYCLES};
    }
    job->call = call;
    return job;
}

oc_part oc_whole_part(const oc_job *job, int outer) {
    oc_part part = {.outer = outer,
                    .size = job->grid,
                    .output = oc_planes_of(&job->call->launch.output, outer)};
    const tensor *input = job->call->params;
    if (job->call->input_count > 0 && outer < input->layout.outer)
        part.input = oc_planes_of(input, outer);
    return part;
}

static int fewest_pieces(int length, int most, int multiple, int *unit) {
    bool is_whole = most == 0 || most >= length;
    *unit = multiple > 0 && (is_whole || multiple <= most) ? multiple : 1;
    return is_whole ? 1 : (int)oc_divide_up(oc_divide_up(length, *unit), most / *unit);
}

static int count_parts(const shared_job *shared) {
    return shared->job->outers * shared->pieces.groups * shared->pieces.rows *
           shared->pieces.columns;
}

// Cuts one axis finer, until the parts are enough and come out even.
static void cut_finer(shared_job *shared, int *pieces, int length, int unit, int wanted) {
    int64_t units = oc_divide_up(length, unit);
    while (*pieces < units &&
           (count_parts(shared) < wanted || (count_parts(shared) % shared->threads != 0 &&
                                             count_parts(shared) < 8 * shared->threads)))
        ++*pieces;
}

static void cut_to_fit(shared_job *shared, oc_extent size) {
    const oc_job *job = shared->job;
    oc_extent *unit = &shared->unit;
    shared->pieces = (oc_extent){
        fewest_pieces(size.groups, job->most.groups, job->multiple.groups, &unit->groups),
        fewest_pieces(size.rows, job->most.rows, job->multiple.rows, &unit->rows),
        fewest_pieces(size.columns, job->most.columns, job->multiple.columns, &unit->columns)};
}

static void cut(shared_job *shared, int threads) {
    const oc_job *job = shared->job;
    oc_extent *pieces = &shared->pieces;
    const oc_extent *unit = &shared->unit;
    cut_to_fit(shared, job->grid);
    shared->threads = (int)oc_clamp(job->cycles / LEAST_SHARE_CYCLES, 1, threads);
    if (shared->threads > 1) {
        int each = (int)oc_clamp(job->cycles / shared->threads / BALANCED_PART_CYCLES, 1,
                                 job->is_costly_to_cut ? 1 : MOST_PARTS_A_THREAD);
        int wanted = shared->threads * each;
        if (job->shares_groups)
            cut_finer(shared, &pieces->groups, job->grid.groups, unit->groups, wanted);
        cut_finer(shared, &pieces->rows, job->grid.rows, unit->rows, wanted);
        if (job->grid.rows == 1)
            cut_finer(shared, &pieces->columns, job->grid.columns, unit->columns, wanted);
        cut_finer(shared, &pieces->groups, job->grid.groups, unit->groups, shared->threads);
    }
    shared->parts = count_parts(shared);
    shared->threads = (int)oc_min(shared->threads, shared->parts);
}

// Takes the next digit of `*number` as a piece of an axis, and returns where that starts.
static int take_piece(int *number, int pieces, int unit, int *length) {
    if (pieces == 1)
        return 0;
    int64_t piece = *number % pieces;
    int64_t units = oc_divide_up(*length, unit);
    int start = (int)(piece * units / pieces * unit);
    *number /= pieces;
    *length = (int)oc_min((piece + 1) * units / pieces * unit, *length) - start;
    return start;
}

static void run_piece(const shared_job *shared, oc_part part, int number, char *scratch) {
    const oc_job *job = shared->job;
    oc_extent pieces = shared->pieces;
    if (!job->shares_groups)
        part.group += take_piece(&number, pieces.groups, shared->unit.groups, &part.size.groups);
    part.column += take_piece(&number, pieces.columns, shared->unit.columns, &part.size.columns);
    part.row += take_piece(&number, pieces.rows, shared->unit.rows, &part.size.rows);
    if (job->shares_groups)
        part.group += take_piece(&number, pieces.groups, shared->unit.groups, &part.size.groups);
    job->run(job, &part, scratch);
}

static void run_part(const shared_job *shared, int number, char *scratch) {
    int outer = number / (shared->parts / shared->job->outers);
    run_piece(shared, oc_whole_part(shared->job, outer), number, scratch);
}

void oc_run_box(const oc_job *job, const oc_part *box, char *scratch) {
    shared_job alone = {.job = job};
    cut_to_fit(&alone, box->size);
    for (int i = 0; i < alone.pieces.groups * alone.pieces.rows * alone.pieces.columns; i++)
        run_piece(&alone, *box, i, scratch);
}

static void take_parts(const shared_job *shared, int thread, char *scratch) {
    int done = 0;
    for (int turn = 0; turn < shared->threads; turn++) {
        int64_t owner = (thread + turn) % shared->threads;
        int first = (int)(owner * shared->parts / shared->threads);
        int count = (int)((owner + 1) * shared->parts / shared->threads) - first;
        atomic_int *taken = &shared->taken[owner].value;
        for (int next; (next = atomic_fetch_add_explicit(taken, 1, memory_order_relaxed)) < count;
             done++)
            run_part(shared, first + next, scratch);
    }
    atomic_fetch_add_explicit(&shared->done->value, done, memory_order_release);
}

static void wait_for(const shared_job *shared) {
    for (int spins = 0;
         atomic_load_explicit(&shared->done->value, memory_order_acquire) < shared->parts;)
        if (spins < SPINS_BEFORE_YIELDING)
            spins++;
        else
            sched_yield();
}

static void work(void *context, size_t thread) {
    oc_team *team = context;
    char *scratch = team->scratch + thread * team->scratch_bytes;
    for (const shared_job *shared = team->jobs; shared < team->jobs + team->count; shared++) {
        if (shared->threads == 1 && thread == 0) {
            for (int part = 0; part < shared->parts; part++)
                run_part(shared, part, scratch);
            atomic_store_explicit(&shared->done->value, shared->parts, memory_order_release);
            continue;
        }
        if ((int)thread < shared->threads)
            take_parts(shared, (int)thread, scratch);
        // Only the last of several jobs for the first thread is watched.
        if (shared->threads > 1 || shared + 1 == team->jobs + team->count || shared[1].threads > 1)
            wait_for(shared);
    }
    if (thread == 0)
        team->finished = oc_now_in_milliseconds();
}

static void *allocate_lines(oc_scope *scope, size_t count, size_t bytes) {
    char *memory = oc_allocate(scope, count * bytes + OC_CACHE_LINE, 1);
    return memory + -(uintptr_t)memory % OC_CACHE_LINE;
}

oc_team *oc_form_team(oc_scope *scope, pthreadpool_t threads, oc_job *const *jobs, int count) {
    oc_team *team = OC_NEW(scope, oc_team, 1);
    *team = (oc_team){
        .pool = threads, .threads = 1, .jobs = OC_NEW(scope, shared_job, count), .count = count};
    for (int i = 0; i < count; i++) {
        shared_job *shared = &team->jobs[i];
        shared->job = jobs[i];
        cut(shared, (int)pthreadpool_get_threads_count(threads));
        shared->taken = allocate_lines(scope, shared->threads + 1, sizeof(counter));
        shared->done = shared->taken + shared->threads;
        team->threads = (int)oc_max(team->threads, shared->threads);
        team->scratch_bytes = oc_max((int64_t)team->scratch_bytes, (int64_t)jobs[i]->scratch_bytes);
    }
    team->scratch = allocate_lines(scope, team->threads, team->scratch_bytes);
    return team;
}

oc_team *oc_team_for(const oc_job_request *request, int set, pthreadpool_t threads) {
    oc_job *job = oc_prepare_job(request, set);
    return oc_form_team(request->scope, threads, &job, 1);
}

void oc_run_call(oc_scope *scope, const oc_kernel_call *call, int set, pthreadpool_t threads) {
    oc_scope *scratch = oc_subscope(scope);
    oc_job *job = oc_prepare_job(&(oc_job_request){scratch, call, ~0u, true}, set);
    oc_run_team(oc_form_team(scratch, job->cycles < WAKING_CYCLES ? NULL : threads, &job, 1));
    oc_scope_release(scratch);
}

void oc_run_team(oc_team *team) {
    for (int i = 0; team->threads > 1 && i < team->count; i++)
        for (counter *each = team->jobs[i].taken; each <= team->jobs[i].done; each++)
            atomic_store_explicit(&each->value, 0, memory_order_relaxed);
    double start = oc_now_in_milliseconds();
    if (start < team->alone_until) {
        work(team, 0);
        return;
    }
    pthreadpool_parallelize_1d(team->pool, work, team, team->threads, 0);
    // The pool waits even for a thread that never got a core. If that took longer than the work,
    // the machine is busy, and for a while one thread is faster.
    double end = oc_now_in_milliseconds();
    if (team->threads > 1 && end - team->finished > fmax(team->finished - start, longest_wake_up))
        team->alone_until = end + fmin(TIME_ALONE * (end - team->finished), longest_time_alone);
}
