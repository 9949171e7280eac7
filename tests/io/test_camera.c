// Reading a camera in ways that the command line does not. The mock of V4L2 is linked in.
#include "io/folder.h"

#include <ocellus/camera.h>

enum {
    RATE = 25,
    FIRST_SECOND = 500
};

// The sensor's number for the frame; -1 for none.
static int read_number(oc_camera *camera, int milliseconds) {
    const oc_frame *frame;
    oc_error error;
    assert_ok(oc_camera_read(camera, milliseconds, &frame, &error), error);
    return frame ? (int)((frame->seconds - FIRST_SECOND) * RATE + 0.5) : -1;
}

static void a_slow_caller_who_does_not_wait_still_gets_frames(void **state) {
    (void)state;
    setenv("MOCK_FORMATS", "YUYV 2x1 25", true);
    setenv("MOCK_FRAMES", ".", true);
    setenv("MOCK_EVENTS", ".[.....][.....][.....][.....].", true);
    put_file("0", "yuyv", 4);
    put_file("video0", "", 0);
    oc_error error = {0};
    oc_camera *camera = oc_camera_open("video0", NULL, &error);
    assert_ok(error.status, error);
    assert_int_equal(read_number(camera, 1000), 0);
    assert_int_equal(read_number(camera, 0), -1);
    assert_int_equal(read_number(camera, 0), 10);
    assert_int_equal(read_number(camera, 0), 15);
    assert_int_equal(read_number(camera, 1000), 21);
    oc_camera_close(camera);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_slow_caller_who_does_not_wait_still_gets_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
