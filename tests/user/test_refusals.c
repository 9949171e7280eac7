// A user's text is untrusted: what is wrong with it, or too large, is refused with its place.
#include "base/numbers.h"
#include "support/driver_fixture.h"
#include "support/graphs.h"

#include <ocellus/kernel.h>

#include <stdio.h>
#include <string.h>

static char text[OC_MAX_KERNEL_TEXT_BYTES + 100];

static oc_error attempt(const oc_kernel_params *params) {
    static const float values[2][3];
    oc_tensor x = {.name = "t", .rank = 2, .shape = {2, 3}, .data = values, .bytes = sizeof values};
    oc_error error = {0};
    oc_device *device = oc_device_open(&(oc_device_params){"reference", .threads = 1}, NULL);
    oc_tensor_destroy(oc_kernel_make_tensor(device, &(oc_user_kernel){"k.c", text, NULL},
                                            (oc_tensor[]){x}, 1, params, &error));
    oc_device_close(device);
    return error;
}

// The helpers are on line 2, and the body on line 4.
static oc_error attempt_body(const char *helpers, const char *body) {
    snprintf(text, sizeof text,
             "\xef\xbb\xbftypedef struct a { input x; } a;\r\n%s\n"
             "float compute(const a *g, const place *at) { float s = 0.0f;\n%s\nreturn s; }",
             helpers ? helpers : "", body);
    return attempt(NULL);
}

static void assert_refused(oc_error error, const char *words) {
    assert_mentions(error.message, words);
    assert_int_equal(error.status, OC_INVALID);
}

static void mistakes_have_a_place_in_the_users_file(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"s = at->x;", "k.c:4:9: this is int where float is needed"},
        {"if (true) {", "k.c:5:12: expected"},
        {"", "k.c:2:1: a kernel is one file", "#include \"kernel/access.kernel.h\""},
        {"", "k.c:2:7: sample is declared already", "float sample(void) { return 0.0f; }"},
        {"int i = known_below(at->x, 1);", "k.c:4:9: there is no function known_below"},
        {"barrier();", "there is no function barrier"},
        {"write_target(0, splat_bits(0u));", "there is no function write_target"},
        {"tensor t;", "tensor is not declared"},
        {"s = read_input(0, 2, to_int4(splat(s)), to_int4(splat(s)))[0];",
         "no function read_input"},
        {"s = pixel(&g->x, 0, 0)[0];", "k.c:4:5: x (\"t\") is a tensor, not an image"},
        {"s = element4(&g->x, 0, 0, 0, 0);", "k.c:4:5: x (\"t\") has 2 axes, not 4"},
        {"input f; f.slot = 1; s = element(&f, 0);", "k.c:4:26: in what this calls"},
        {"input f; f.slot = at->x; s = element(&f, 0);", "k.c:4:30: which input is read"},
        {"s = sample_tensor(&g->x, 0, at->coordinate, 7, s, s);", "k.c:4:5: in what this calls"},
        {"s = element2(&g->x, at->index == 4 ? -1 : 0, 2);",
         "k.c:4:5: it reads x (\"t\") at [-1, 2], but that is [2, 3]; it was computing [1, 1]"},
        {"s = element(&g->x, at->index + 1);", "at index 6, but that is [2, 3]"},
        {"for (int i = 0; i < (int)element(&g->x, 0); i++) s += 1.0f;", "bound the end with min"},
        {"for (int i = 0; i < 200; i++) for (int j = 0; j < 200; j++) s += 1.0f;",
         "k.c:4:35: this loop may turn 40000 times"},
        {"for (int i = 0; i < 2147483647; i += 1 << 30) s += 1.0f;", "counter may overflow"},
        {"unrolled_for (int i = 0; i < 1; i += 0) {}", "k.c:4:41: the kernel is too large"},
        {"unrolled_for (int i = 0; i < 99999; i++) { float big[16384]; }", "too large"},
        {"unrolled_for (int i = 0; i < 9000; i++) s += at->u;", "the limit is 8192"},
        {"", "k.c:2:5: output_size takes", "int output_size(int axis) { return 1; }"},
        {"", "has no values yet",
         "int output_size(const a *g, int axis) { return (int)element(&g->x, axis); }"},
    };
    for (int i = 0; i < OC_COUNT(cases); i++)
        assert_refused(attempt_body(cases[i][2], cases[i][0]), cases[i][1]);
    assert_int_equal(attempt_body(NULL, "s = (float)(1 / at->x + (1 << 40));").status, OC_OK);
}

static void the_declarations_must_fit(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "k.c:1:1: a kernel defines a function compute"},
        {"float compute(int x) { return 0.0f; }", "k.c:1:7: compute takes"},
        {"typedef struct a { input x; float4 v; } a;"
         "float compute(const a *g, const place *at) { return 0.0f; }",
         "k.c:1:36: an argument is an input"},
        {"typedef struct a { input x; input y; } a;"
         "float compute(const a *g, const place *at) { return 0.0f; }",
         "it has 1 input, but its kernel takes 2"},
        {"typedef struct a { input x; } a;"
         "float4 compute(const a *g, const place *at) { return splat(0.0f); }",
         "must return a float"},
        {"typedef struct a { input x; int n[2]; } a;"
         "float compute(const a *g, const place *at) { return 0.0f; }",
         "needs the number n"},
    };
    for (int i = 0; i < OC_COUNT(cases); i++) {
        snprintf(text, sizeof text, "%s", cases[i][0]);
        assert_refused(attempt(NULL), cases[i][1]);
    }
    oc_kernel_number numbers[] = {{"n", 1}, {"n", 1.5}, {"m", 0}};
    const char *const problems[] = {"takes 2 numbers, not 1", "an int, which cannot hold 1.5",
                                    "has no number m"};
    for (int i = 0; i < OC_COUNT(problems); i++)
        assert_refused(attempt(&(oc_kernel_params){.numbers = numbers, .number_count = i + 1}),
                       problems[i]);
}

// Each function calls the one before it, as the pattern says.
static oc_error attempt_chain(const char *before, const char *after, int repeats) {
    static char helpers[OC_MAX_KERNEL_TEXT_BYTES - 200];
    char *end = stpcpy(helpers, "int f0(int x) { return x; }");
    for (int i = 1; i <= 60; i++) {
        end += sprintf(end, "int f%d(int x) { return ", i);
        for (int k = 0; k < repeats; k++)
            end += sprintf(end, before, i - 1);
        end += sprintf(end, "f%d(x)", i - 1);
        for (int k = 0; k < repeats; k++)
            end = stpcpy(end, after);
        end = stpcpy(end, "; }");
    }
    return attempt_body(helpers, "s = (float)f60(1);");
}

static void depth_size_and_inlining_are_bounded(void **state) {
    (void)state;
    assert_refused(attempt_chain("f%d(x) + ", "", 1), "too large");
    assert_refused(attempt_chain("-(", ")", 90), "nest more than 1000 deep");
    memset(text, ' ', OC_MAX_KERNEL_TEXT_BYTES + 1);
    text[OC_MAX_KERNEL_TEXT_BYTES + 1] = 0;
    assert_refused(attempt(NULL), "at most 64 KiB");
}

// For the sanitizers above all: whatever the text, the call returns and says where.
static void damaged_text_is_refused_or_runs(void **state) {
    (void)state;
    static const char *const words[] = {"0",  "-1", "2147483647", "at->x", "(", "}", "*",
                                        "/ ", "%",  "<< ",        "&",     "g", "[", ";"};
    const char *body = "float w[3] = {at->u, 1.0f, 2.0f}; int4 n = to_int4(splat(at->v)) + at->x;"
                       "for (int i = 0; i < min(at->x + 2, 9); i += 1) { if (i == at->y) break;"
                       "  s += w[i % 3] * element2(&g->x, i & 1, n[i] / 2 >> 1); }"
                       "unrolled_for (int j = 0; j < 2; j++)"
                       "  s += sample_tensor(&g->x, j * 2 + 8, at->coordinate, 0, s, w[j]);";
    assert_int_equal(attempt_body(NULL, body).status, OC_OK);
    seed_random(4);
    for (int round = 0; round < 200; round++) {
        char damaged[1024];
        int cut = random_int(0, (int)strlen(body) - 4);
        snprintf(damaged, sizeof damaged, "%.*s%s%s", cut, body,
                 words[random_int(0, OC_COUNT(words) - 1)], body + cut + random_int(0, 1));
        oc_error error = attempt_body(NULL, damaged);
        if (error.status != OC_OK)
            assert_refused(error, "k.c:");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_have_a_place_in_the_users_file),
        cmocka_unit_test(the_declarations_must_fit),
        cmocka_unit_test(depth_size_and_inlining_are_bounded),
        cmocka_unit_test(damaged_text_is_refused_or_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
