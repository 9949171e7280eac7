// Each ioctl, wait, mapping and allocation of a camera fails in turn. Every frame that still comes
// must be right, each failure must name its cause, and afterwards nothing is held.
#include "base/numbers.h"
#include "cli/mock_camera.h"
#include "io/folder.h"
#include "soak/ledger.h"

#include <ocellus/camera.h>
#include <ocellus/io.h>

#include <errno.h>

enum {
    WIDTH = 16,
    HEIGHT = 8,
    LEVEL = 128, // which JPEG keeps exactly
    FRAMES = 4
};

typedef struct sweep {
    const char *formats;
    const char *traits;
    int frame_bytes; // 0 for JPEG
} sweep;

typedef struct outcome {
    int requests;
    int frames;
    int damaged;
    oc_error failure;
} outcome;

static int refused_with;

static int refuse_call(unsigned code) {
    return is_refused(DRIVER_CALLS, code ? "ioctl" : "poll", NULL) ? refused_with : 0;
}

static void put_frame(int bytes) {
    uint8_t levels[WIDTH * HEIGHT * 3];
    memset(levels, LEVEL, sizeof levels);
    oc_image photo = {OC_PIXELS_RGB, WIDTH, HEIGHT, .data = levels, .bytes = sizeof levels};
    assert_int_equal(oc_photo_save(&photo, "0.jpg", NULL), OC_OK);
    assert_int_equal(rename("0.jpg", "0"), 0);
    if (bytes)
        put_file("0", levels, bytes);
}

static void check_frame(const oc_image *image) {
    assert_int_equal(oc_image_check(image, NULL), OC_OK);
    assert_int_equal(image->width, WIDTH);
    const uint8_t *pixels = image->data;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            assert_int_equal(pixels[y * image->stride + x], LEVEL);
    assert_int_equal(pixels[image->chroma[0].offset], LEVEL);
}

// It reads on after a failure, as an application may.
static outcome attempt(request_kind kind, int turn) {
    outcome seen = {0};
    mock_camera_reset();
    watch_requests(kind, turn);
    oc_camera *camera = oc_camera_open("video0", &(oc_camera_params){.rate = 10}, &seen.failure);
    for (int reads = 0; camera && seen.frames < FRAMES && reads <= FRAMES; reads++) {
        const oc_frame *frame;
        if (oc_camera_read(camera, 1000, &frame, &seen.failure) != OC_OK || !frame)
            continue;
        check_frame(&frame->image);
        seen.frames++;
        seen.damaged += frame->damaged;
    }
    assert_int_equal(seen.frames, camera ? FRAMES : 0);
    assert_true(camera || seen.failure.status != OC_OK);
    oc_camera_close(camera);
    seen.requests = stop_watching();
    return seen;
}

static void refuse_each(request_kind kind, int problem, oc_status status, const char *cause) {
    refused_with = problem;
    holdings before = count_holdings();
    outcome right = attempt(kind, -1);
    assert_ok(right.failure.status, right.failure);
    int errors = 0;
    for (int turn = 0; turn < right.requests; turn++) {
        outcome seen = attempt(kind, turn);
        assert_non_null(refused_request());
        assert_null(changed_since(&before));
        assert_true(seen.damaged <= right.damaged);
        if (seen.failure.status == OC_OK)
            continue;
        errors++;
        assert_says(seen.failure, cause);
        assert_int_equal(seen.failure.status, status);
    }
    print_message("%d requests were refused, and %d ended in an error\n", right.requests, errors);
    assert_true(errors > right.requests / 2);
}

static void fails_cleanly(const sweep *camera) {
    setenv("MOCK_FORMATS", camera->formats, true);
    setenv("MOCK_TRAITS", camera->traits, true);
    setenv("MOCK_FRAMES", ".", true);
    setenv("MOCK_EVENTS", ".e.[..]......", true);
    put_frame(camera->frame_bytes);
    put_file("video0", "", 0);
    mock_camera_refusal = refuse_call;
    refuse_each(DRIVER_CALLS, EIO, OC_DEVICE_FAILED, strerror(EIO));
    refuse_each(DRIVER_CALLS, ENODEV, OC_DEVICE_FAILED, "unplugged");
    refuse_each(DRIVER_CALLS, ENOMEM, OC_OUT_OF_MEMORY, "memory");
    refuse_each(ALLOCATIONS, 0, OC_OUT_OF_MEMORY, "memory");
}

static void in_one_plane(void **state) {
    (void)state;
    fails_cleanly(&(sweep){"YUYV 16x8 30, YUYV 16x8 10", "input", WIDTH * HEIGHT * 2});
}

static void in_two_planes(void **state) {
    (void)state;
    fails_cleanly(&(sweep){"NM12 16x8 10", "planar padded", WIDTH * HEIGHT * 3 / 2});
}

static void as_jpeg_after_another_format(void **state) {
    (void)state;
    fails_cleanly(&(sweep){"YUYV 16x8 5, MJPG 16x8 10", "", 0});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(in_one_plane),
        folder_test(in_two_planes),
        folder_test(as_jpeg_after_another_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
