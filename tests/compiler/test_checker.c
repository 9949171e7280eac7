// What the kernel language refuses, and what the compiler works out about a kernel.
#include "compiler/compiler.h"
#include "support/driver_fixture.h"

#include <string.h>

typedef struct attempt {
    oc_scope scope;
    const char *helpers;
    const char *body;
    oc_shader shader;
    oc_error error;
} attempt;

// The body is on line 4.
static void compile_text(void *context) {
    attempt *job = context;
    oc_kernel kernel = {.name = "trial", .path = "trial.c"};
    kernel.text = oc_format(&job->scope,
                            "#include \"kernel/gather.kernel.h\"\n%s\n"
                            "static uint4 gather_vector(const tensor *p, int n, int g, int x) {\n"
                            "%s\n"
                            "return splat_bits((uint)x); }\n"
                            "#include \"kernel/entry_vector.kernel.h\"\n",
                            job->helpers ? job->helpers : "", job->body);
    tensor input = {.memory.slot = 1, .layout = {1, 4, 100}};
    oc_kernel_call call = {
        .kernel = &kernel, .params = &input, .params_bytes = sizeof input, .input_count = 1};
    call.launch.output.layout = input.layout;
    call.launch.variant = (kernel_variant){1, 1, 32, 1, 1, 1, {0}, 0};
    job->shader = oc_compile(&job->scope, &call, OC_LANGUAGE_OPENCL_C);
}

static void bad_kernels_are_refused_with_place_and_cause(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"float f = x;", "trial.c:4:11: this is int where float is needed"},
        {"float f = 1.0f * x;", "trial.c:4:16: * mixes float and int"},
        {"float f = 1.0;", "trial.c:4:11: a float is written with an f"},
        {"// a note\rfloat f = x;", "trial.c:5:11: this is int"},
        {"// a note\r\nfloat f = x;", "trial.c:5:11: this is int"},
        {"int\xc2\xa0y = 0;", "trial.c:4:4: this is a no-break space"},
        {"if (x) x = 1;", "int where bool is needed"},
        {"float4 v = (float4)(int4){1, 2, 3, 4};", "a vector cast reinterprets bits"},
        {"float4 v = (float4){1.0f};", "a vector needs 4 lanes, not 1"},
        {"int4 m = splat(1.0f) < splat(2.0f);", "compared with less()"},
        {"float f = splat(1.0f).x;", "its lanes are [0] to [3]"},
        {"int a[3] = {1};", "lists all its scalars or vectors: 3, not 1"},
        {"int a[x];", "a constant is needed"},
        {"int a[2] = {1, 2}; x = a[2];", "index 2 is outside 0 to 1"},
        {"const tensor *q = p + 1;", "no pointer arithmetic"},
        {"p->format = 1;", "this is const"},
        {"int y; x = y;", "trial.c:4:12: this is read before it is set"},
        {"while (x > 0) x--;", "have no while"},
        {"for (int i = 0; i != 4; i++) x++;", "a loop has the form"},
        {"for (int i = 0; i < 4; i++) i = 0;", "counter cannot change"},
        {"for (int i = 0; i < x; i++) x++;", "end and step cannot change"},
        {"int *end = &x; for (int i = 0; i < *end; i++) x--;", "end and step cannot change"},
        {"n = 1; const int *end = &n; for (int i = 0; i < *end; i++) n = 3;", "cannot change"},
        {"for (int i = 0; i < i + 1; i++) n++;", "cannot use its counter"},
        {"// a note \\\r\nint y = 0;\nx = y;", "trial.c:6:5: y is not declared"},
        {"for (int i = 0; i < 4; i += x) n++;", "must be known to be positive"},
        {"for (int i = 0; i < 4; i++) return splat_bits(0u);", "left with break"},
        {"unrolled_for (int i = 0; i < x; i++) n++;", "known when the plan is made"},
        {"unrolled_for (int i = 0; i < 1; i += 0) {}", "unrolls to more than"},
        {"if (x > 3) barrier();", "hangs some GPUs"},
        {"int x = 1;", "x is declared already"},
        {"x = y;", "trial.c:4:5: y is not declared"},
        {"x = 4294967296;", "does not fit"},
        {"/* x", "trial.c:4:1: this comment never ends"},
        {"#define N 4", "no directives but"},
        {"x = again(x);", "no recursion", "int again(int a) { return again(a); }"},
        {"x = maybe(x);", "can end without a return", "int maybe(int a) { if (a > 0) return a; }"},
        {"x = bump(&x) + x;", "must stand alone", "int bump(int *a) { *a += 1; return 1; }"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        attempt job = {.body = cases[i][0], .helpers = cases[i][2]};
        assert_int_equal(oc_try(&job.scope, compile_text, &job, &job.error), OC_INVALID);
        assert_mentions(job.error.message, cases[i][1]);
        oc_scope_release(&job.scope);
    }
}

static void deep_nesting_is_refused(void **state) {
    (void)state;
    static char body[100000];
    for (const char *opener = "({-"; *opener; opener++) {
        for (size_t i = 0; i < sizeof body - 2; i += 2) {
            body[i] = *opener;
            body[i + 1] = ' ';
        }
        attempt job = {.body = body};
        assert_int_equal(oc_try(&job.scope, compile_text, &job, &job.error), OC_INVALID);
        assert_mentions(job.error.message, "nested more than");
        oc_scope_release(&job.scope);
    }
}

static void known_values_fold_and_loops_are_counted(void **state) {
    (void)state;
    attempt job = {.body = "for (int i = 0; i < 300; i++)"
                           "  for (int j = 0; j < p->layout.channels; j++)"
                           "    x += i < 300 ? j : 12345;"
                           "for (int i = 0; i < 999; i++) n += i;"};
    assert_ok(oc_try(&job.scope, compile_text, &job, &job.error), job.error);
    assert_int_equal(job.shader.loop_iterations, 300 * (1 + 4 + 1) + 1);
    assert_int_equal(job.shader.threads, 32);
    assert_null(strstr(job.shader.code, "12345"));
    assert_null(strstr(job.shader.code, "999"));
    oc_scope_release(&job.scope);
}

static bool shader_has(const char *body, const char *part) {
    attempt job = {.body = body};
    assert_ok(oc_try(&job.scope, compile_text, &job, &job.error), job.error);
    bool has = strstr(job.shader.code, part);
    oc_scope_release(&job.scope);
    return has;
}

static void a_minus_is_hidden_where_it_could_be_dropped(void **state) {
    (void)state;
    static const char *const hidden[] = {
        "x = max(x - 9, max(x - 50, -x));",
        "x = min(x - 90, min(x * -1, -50));",
        "x = max(x - 9, max(~x + 1, x - 50));",
        "x = max(x - 9, max(~(int)load_bits(p, x) + 1, x - 50));",
        "x = max(x - 9, max((int)(0u - (uint)x), x - 50));",
        "int4 v = {x, 1, 2, x}; x = max(v - 9, max(v - 50, -v))[0];",
        "int4 v = {x, 1, 2, x}; x = max(x - 9, max(x - 50, (-v)[3]));",
        "x = max(x - 9, -x > x - 50 ? -x : x - 50);",
        "int m = -x; for (int i = 0; i < 2; i++) m = max(m, x - 50 * i); x = m;",
    };
    for (size_t i = 0; i < sizeof hidden / sizeof hidden[0]; i++)
        if (!shader_has(hidden[i], "first_block >> 31"))
            fail_msg("%s", hidden[i]);
    assert_false(shader_has("x -= 50; x = max(x, -x) + max(-x, x);", "max("));
    assert_false(shader_has("x = max(9 - x, (int)magnitude((uint)x)) + (x - 9) / 4 + -x;", " ^ "));
}

static void nothing_is_left_that_opencl_c_does_not_define(void **state) {
    (void)state;
    assert_true(shader_has("x = (int)max((float)x, -infinity());", "fmax("));
    assert_true(shader_has("x = (int)min(splat((float)x), splat(infinity()))[0];", "fmin("));
    // Not 4 * max(...) + 589934592, which overflows twice.
    assert_false(shader_has("x = (max(x + 2000000000, 2000000009) + -2000000000) * 4;", "5899"));
    assert_true(shader_has("x = (int)load_bits(p, x) / 3;", "0u - "));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_kernels_are_refused_with_place_and_cause),
        cmocka_unit_test(deep_nesting_is_refused),
        cmocka_unit_test(known_values_fold_and_loops_are_counted),
        cmocka_unit_test(a_minus_is_hidden_where_it_could_be_dropped),
        cmocka_unit_test(nothing_is_left_that_opencl_c_does_not_define),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
