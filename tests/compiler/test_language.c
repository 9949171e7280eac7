// The kernel compiler against the host's C compiler, on one text.
#include "device/host/host.h"
#include "plan/plan.h"
#include "support/driver_fixture.h"

#include <stdio.h>

extern const oc_kernel oc_kernel_language;

enum {
    TEXT_BYTES = 16 << 10,
    EXPERIMENTS = 9,
};

static const char *read_text(fixture *f, const char *path) {
    char *text = oc_allocate(&f->scope, TEXT_BYTES, 1);
    FILE *file = fopen(oc_format(&f->scope, "%s/%s", TEST_FOLDER, path), "r");
    assert_non_null(file);
    assert_in_range(fread(text, 1, TEXT_BYTES, file), 1, TEXT_BYTES - 1);
    fclose(file);
    return text;
}

DEVICE_TEST(every_construct_means_what_it_does_in_c) {
    struct {
        int table[4];
        float scale;
        uint mask;
    } params = {{5, -6, 7, 11}, 0.5f, 0xfff0ffffu};
    oc_storage output = {.layout = {.outer = 17, .channels = 4 * EXPERIMENTS, .inner = 17}};
    size_t bytes = oc_storage_bytes(&output);
    oc_kernel kernel = oc_kernel_language;
    kernel.text = read_text(f, kernel.path);
    oc_kernel_call call = {.kernel = &kernel, .params = &params, .params_bytes = sizeof params};
    call.launch.variant = (kernel_variant){1, 1, 16, 2, 1, 1, {0}, 0};
    call.launch.output.layout = output.layout;

    int *expected = call.launch.output.memory.address = oc_allocate(&f->scope, bytes, 1);
    oc_host_run(NULL, &call, 0, oc_call_blocks(&call));
    assert_int_equal(expected[0], -8 / 3 + -8 % 3 * 100);

    call.launch.output.texture = oc_texture_layout(f->device, &output, 1, 1);
    oc_program *program = oc_program_create(&f->scope, f->device, &call);
    oc_programs_build(&f->scope, f->device, &program, 1);
    if (program->status != OC_OK)
        fail_msg("%s", program->log);
    oc_memory *memory =
        oc_memory_create(&f->scope, f->device,
                         oc_memory_shape_of(&output, call.launch.output.texture), OC_MEMORY_OUTPUT);
    oc_dispatch dispatch = {
        .program = program, .bindings = {memory}, .block_count = oc_call_blocks(&call)};
    assert_ok(oc_commands_submit(oc_commands_record(&f->scope, f->device, &dispatch, 1), &f->error),
              f->error);
    int *actual = oc_allocate(&f->scope, bytes, 1);
    assert_ok(oc_memory_read(memory, actual, bytes, &f->error), f->error);
    for (int i = 0; i < (int)(bytes / sizeof(int)); i++)
        if (actual[i] != expected[i])
            fail_msg("experiment %d, lane %d, with a = %d and b = %d: %d instead of %d",
                     i / 68 % EXPERIMENTS, i % 4, i / 68 / EXPERIMENTS - 8, i / 4 % 17 - 8,
                     actual[i], expected[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {ON_DRIVERS(every_construct_means_what_it_does_in_c)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
