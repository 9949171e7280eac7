#include "base/numbers.h"
#include "folder.h"

#include <ocellus/io.h>

static void every_way_of_saving_gives_the_same_labels(void **state) {
    (void)state;
    static const char *const texts[] = {
        "n01 tench, Tinca tinca\n\ncafé\n",
        "n01 tench, Tinca tinca\n\ncafé",
        "\xEF\xBB\xBFn01 tench, Tinca tinca\r\n\r\ncafé\r\n\r\n \r\n",
        "n01 tench, Tinca tinca\r\rcafé\r",
        "n01 tench, Tinca tinca\r\r\n\r\r\ncafé\r\r\n",
        " n01 tench, Tinca tinca\t\n \n\tcafé  \n",
    };
    for (int i = 0; i < 2 * OC_COUNT(texts); i++) {
        const char *text = texts[i / 2];
        put_file("labels.txt", text, strlen(text));
        oc_labels *labels =
            i % 2 ? oc_labels_load("labels.txt", NULL) : oc_labels_parse(text, NULL);
        assert_non_null(labels);
        assert_int_equal(labels->count, 3);
        assert_string_equal(labels->names[0], "n01 tench, Tinca tinca");
        assert_string_equal(labels->names[1], "");
        assert_string_equal(labels->names[2], "café");
        oc_labels_destroy(labels);
    }
}

static void assert_refused(const void *data, size_t bytes, const char *reason) {
    put_file("labels.txt", data, bytes);
    oc_error error;
    assert_null(oc_labels_load("labels.txt", &error));
    assert_says(error, "labels.txt: ");
    assert_says(error, reason);
}

static void bad_files_name_the_cause(void **state) {
    (void)state;
    assert_refused("cat\ncaf\xE9\n", 9, "line 2 is not UTF-8");
    assert_refused("\xFF\xFEx\0\n\0", 6, "UTF-16");
    assert_refused("\n \n", 3, "no labels");
    assert_refused("", 0, "no labels");
    char *huge = calloc(OC_MAX_TEXT_BYTES + 1, 1);
    assert_refused(huge, OC_MAX_TEXT_BYTES + 1, "limit");
    free(huge);
    oc_error error;
    assert_null(oc_labels_load("absent.txt", &error));
    assert_says(error, "No such file");
    assert_null(oc_labels_load(".", &error));
    assert_says(error, "directory");
    assert_null(oc_labels_load(NULL, &error));
    assert_null(oc_labels_parse(NULL, &error));
}

static void utf8_is_decoded_strictly(void **state) {
    (void)state;
    uint32_t code;
    assert_int_equal(oc_utf8_decode("é", &code), 2);
    assert_int_equal(code, 0xE9);
    assert_int_equal(oc_utf8_decode("猫", &code), 3);
    assert_int_equal(code, 0x732B);
    assert_int_equal(oc_utf8_decode("\xF4\x8F\xBF\xBF", &code), 4);
    assert_int_equal(code, 0x10FFFF);
    static const char *const wrong[] = {
        "\x80", "\xC0\x80", "\xE0\x9F\xBF", "\xE7\x8C", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xFF"};
    for (int i = 0; i < OC_COUNT(wrong); i++)
        assert_int_equal(oc_utf8_decode(wrong[i], &code), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(every_way_of_saving_gives_the_same_labels),
        folder_test(bad_files_name_the_cause),
        cmocka_unit_test(utf8_is_decoded_strictly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
