// Recorded work runs in order with transfers, on any thread, and waits only where it must.
#include "base/numbers.h"
#include "support/driver_fixture.h"

DEVICE_TEST(each_run_sees_its_own_input) {
    oc_memory *first = create_grid(f, OC_MEMORY_WORKING);
    oc_memory *grids[] = {create_grid(f, OC_MEMORY_INPUT), first, create_grid(f, OC_MEMORY_OUTPUT),
                          first, create_grid(f, OC_MEMORY_OUTPUT)};
    oc_commands *commands = record_chain(f, grids, OC_COUNT(grids));
    assert_int_equal(commands->output_count, 2);
    for (uint32_t seed = 0; seed < 3; seed++) {
        write_seeded_grid(f, grids[0], seed);
        assert_ok(oc_commands_submit(commands, &f->error), f->error);
        write_seeded_grid(f, grids[0], 99); // too late for that run
        assert_true(grid_is_stepped(f, grids[4], seed, 4));
        assert_true(grid_is_stepped(f, grids[2], seed, 2));
        assert_true(grid_is_stepped(f, first, seed, 3));
    }
    write_seeded_grid(f, grids[4], 7);
    assert_true(grid_is_stepped(f, grids[4], 7, 0));
}

DEVICE_TEST(submissions_follow_each_other_without_a_wait) {
    oc_memory *state = create_grid(f, OC_MEMORY_OUTPUT);
    oc_memory *grids[] = {state, create_grid(f, OC_MEMORY_WORKING), state};
    oc_commands *commands = record_chain(f, grids, OC_COUNT(grids));
    write_seeded_grid(f, state, 5);
    for (int run = 0; run < 100; run++) // more than OpenCL keeps events for
        assert_ok(oc_commands_submit(commands, &f->error), f->error);
    assert_true(grid_is_stepped(f, state, 5, 200));
}

DEVICE_TEST(an_empty_list_runs) {
    oc_programs_build(&f->scope, f->device, NULL, 0);
    oc_commands *commands = oc_commands_record(&f->scope, f->device, &(oc_dispatch){0}, 0);
    assert_ok(oc_commands_submit(commands, &f->error), f->error);
    assert_ok(oc_device_wait(f->device, &f->error), f->error);
}

typedef struct handed_over {
    fixture *fixture;
    oc_memory *grids[2];
    oc_commands *commands;
    bool right;
} handed_over;

static void run_handed_over(void *context) {
    handed_over *work = context;
    fixture *f = work->fixture;
    oc_check(&f->scope, oc_device_enter(f->device, f->scope.error));
    write_seeded_grid(f, work->grids[0], 3);
    oc_check(&f->scope, oc_commands_submit(work->commands, f->scope.error));
    work->right = grid_is_stepped(f, work->grids[1], 3, 1);
}

static void *take_over(void *context) {
    fixture *f = ((handed_over *)context)->fixture;
    oc_try(&f->scope, run_handed_over, context, &f->error);
    oc_device_leave(f->device);
    return NULL;
}

DEVICE_TEST(work_moves_to_another_thread_and_back) {
    handed_over work = {
        .fixture = f, .grids = {create_grid(f, OC_MEMORY_INPUT), create_grid(f, OC_MEMORY_OUTPUT)}};
    work.commands = record_chain(f, work.grids, 2);
    oc_device_leave(f->device);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, take_over, &work), 0);
    pthread_join(thread, NULL);
    assert_ok(f->error.status, f->error);
    assert_true(work.right);
    assert_ok(oc_device_enter(f->device, &f->error), f->error);
    assert_true(grid_is_stepped(f, work.grids[1], 3, 1));
}

DEVICE_TEST(dispatches_wait_only_on_hazards) {
    static const struct {
        int output;
        int input;
        int first_block;
        bool waits;
    } steps[] = {
        {1, 0, 0, false}, // the first
        {1, 0, 1, true},  // the rest of the same step
        {2, 0, 0, false}, // two may read the same memory
        {3, 1, 0, true},  // reads what was written
        {4, 2, 0, false}, // reads what was written before the last wait
        {0, 2, 0, false}, // overwrites what was read before the last wait
        {1, 5, 0, true},  // overwrites what was read since
        {1, 5, 0, true},  // overwrites what was written
    };
    oc_memory *grids[6];
    for (int i = 0; i < OC_COUNT(grids); i++)
        grids[i] = create_grid(f, OC_MEMORY_WORKING);
    oc_program *program = build_step_program(f);
    oc_dispatch dispatches[OC_COUNT(steps)];
    for (int i = 0; i < OC_COUNT(steps); i++)
        dispatches[i] = (oc_dispatch){.program = program,
                                      .bindings = {grids[steps[i].output], grids[steps[i].input]},
                                      .first_block = steps[i].first_block,
                                      .block_count = 1};
    oc_commands *commands = oc_commands_record(&f->scope, f->device, dispatches, OC_COUNT(steps));
    for (int i = 0; i < OC_COUNT(steps); i++)
        if (commands->dispatches[i].waits != steps[i].waits)
            fail_msg("dispatch %d should %s", i, steps[i].waits ? "wait" : "not wait");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_DRIVERS(each_run_sees_its_own_input),
        ON_DRIVERS(submissions_follow_each_other_without_a_wait),
        ON_DRIVERS(an_empty_list_runs),
        ON_DRIVERS(work_moves_to_another_thread_and_back),
        ON_DEVICE(dispatches_wait_only_on_hazards, "gles"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
