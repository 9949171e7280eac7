#include "base/numbers.h"
#include "folder.h"

#include <ocellus/io.h>

#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

static size_t make_npy(uint8_t *file, int version, const char *header, const void *data,
                       size_t bytes) {
    uint8_t start[12] = {0x93, 'N', 'U', 'M', 'P', 'Y', version, 0, strlen(header)};
    uint8_t *end = mempcpy(file, start, version == 1 ? 10 : 12);
    end = mempcpy(end, header, strlen(header));
    return (uint8_t *)mempcpy(end, data, bytes) - file;
}

static void big_endian_columns_become_native_rows(void **state) {
    (void)state;
    static const uint8_t columns[] = {1, 1, 1, 4, 1, 2, 1, 5, 1, 3, 1, 6};
    static const int16_t rows[] = {257, 258, 259, 260, 261, 262};
    for (int version = 1; version <= 3; version++) {
        uint8_t bytes[256];
        size_t length = make_npy(
            bytes, version, "{\"shape\":(2L, 1, 3,), 'fortran_order' : True, 'descr': '>i2'}\n",
            columns, sizeof columns);
        oc_file *file = oc_file_load_memory(bytes, length, NULL);
        assert_non_null(file);
        assert_null(file->photo);
        assert_int_equal(file->tensor->type, OC_INT16);
        assert_int_equal(file->tensor->rank, 3);
        assert_memory_equal(file->tensor->shape, ((int64_t[]){2, 1, 3}), 3 * sizeof(int64_t));
        assert_int_equal(file->tensor->bytes, sizeof rows);
        assert_memory_equal(file->tensor->data, rows, sizeof rows);
        oc_file_destroy(file);
        while (length--)
            assert_null(oc_file_load_memory(bytes, length, NULL));
    }
}

static void bad_headers_name_the_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"{'descr': '<c8', 'fortran_order': False, 'shape': (1,)}", "holds '<c8'"},
        {"{'descr': '|O', 'fortran_order': False, 'shape': (1,)}", "holds '|O'"},
        {"{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (1,)}", "records"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}", "'shape'"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2", "'shape'"},
        {"{'descr': '<f4', 'shape': (1,)}", "'fortran_order'"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (1,1,1,1,1,1,1)}", "more than 6 axes"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (500000000,)}", "cut short"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (99999999999999999999,)}", "too large"},
    };
    for (int i = 0; i < OC_COUNT(cases); i++) {
        uint8_t bytes[256];
        put_file("bad.npy", bytes, make_npy(bytes, 1, cases[i][0], "12345678", 8));
        oc_error error;
        assert_null(oc_file_load("bad.npy", &error));
        assert_says(error, "bad.npy: ");
        assert_says(error, cases[i][1]);
    }
}

static void assert_holds(const char *path, const oc_tensor *expected) {
    oc_file *file = oc_file_load(path, NULL);
    assert_non_null(file);
    assert_int_equal(file->tensor->type, expected->type);
    assert_int_equal(file->tensor->rank, expected->rank);
    assert_memory_equal(file->tensor->shape, expected->shape, sizeof expected->shape);
    assert_int_equal(file->tensor->bytes, expected->bytes);
    assert_memory_equal(file->tensor->data, expected->data, expected->bytes);
    oc_file_destroy(file);
}

static void every_type_and_rank_survives_saving(void **state) {
    (void)state;
    uint8_t data[6 * 8];
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = i + 1;
    oc_tensor tensors[] = {
        {.rank = 0},
        {.rank = 1, .shape = {5}},
        {.rank = 2, .shape = {0, 3}},
        {.rank = 6, .shape = {1, 2, 1, 1, 3, 1}},
    };
    const char *const paths[] = {"a.npy", "b.npy", "c.npy", "./d.npy"};
    for (oc_type type = OC_FLOAT32; type <= OC_BOOL; type++) {
        for (int i = 0; i < OC_COUNT(tensors); i++) {
            tensors[i].type = type;
            tensors[i].data = data;
            tensors[i].bytes = oc_tensor_count(&tensors[i]) * oc_type_size(type);
        }
        oc_error error;
        assert_ok(oc_npy_save(tensors, paths, OC_COUNT(tensors), &error), error);
        for (int i = 0; i < OC_COUNT(tensors); i++)
            assert_holds(paths[i], &tensors[i]);
    }
    assert_int_equal(glob(".[!.]*", 0, NULL, &(glob_t){0}), GLOB_NOMATCH);
}

static void a_failed_save_changes_nothing(void **state) {
    (void)state;
    static const uint8_t data[5000] = {7, 8};
    const oc_tensor before = {.type = OC_UINT8, .rank = 1, .shape = {1}, .data = data, .bytes = 1};
    const oc_tensor small = {.type = OC_UINT8, .rank = 1, .shape = {2}, .data = data, .bytes = 2};
    const oc_tensor large = {
        .type = OC_UINT8, .rank = 1, .shape = {sizeof data}, .data = data, .bytes = sizeof data};
    const oc_tensor short_of_bytes = {.rank = 1, .shape = {2}, .data = data, .bytes = 2};
    char too_long[300] = {0}; // fails only at its rename, when the others are in place
    memset(too_long, 'x', sizeof too_long - 1);
    const struct {
        const char *path;
        const oc_tensor *tensor;
        const char *reason;
    } failures[] = {
        {"absent/last.npy", &small, "No such file"},
        {"folder", &small, "not a regular file"},
        {"last.npy", &short_of_bytes, "needs 8 bytes"},
        {"last.npy", &large, "File too large"},
        {too_long, &small, "name too long"},
    };
    oc_error error;
    assert_ok(oc_npy_save(&before, &(const char *){"old.npy"}, 1, &error), error);
    assert_int_equal(mkdir("folder", 0700), 0);
    signal(SIGXFSZ, SIG_IGN);
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    for (int i = 0; i < OC_COUNT(failures); i++) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, limit.rlim_max});
        oc_status status =
            oc_npy_save((oc_tensor[]){small, small, *failures[i].tensor},
                        (const char *[]){"old.npy", "new.npy", failures[i].path}, 3, &error);
        setrlimit(RLIMIT_FSIZE, &limit);
        assert_int_equal(status, OC_INVALID);
        assert_says(error, failures[i].reason);
        assert_holds("old.npy", &before);
        assert_int_equal(glob("{.[!.]*,new*,last*}", GLOB_BRACE, NULL, &(glob_t){0}), GLOB_NOMATCH);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(big_endian_columns_become_native_rows),
        folder_test(bad_headers_name_the_cause),
        folder_test(every_type_and_rank_survives_saving),
        folder_test(a_failed_save_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
