// Each allocation and each driver call fails in turn. Whatever the library still gives must be
// right, each failure must say why, and afterwards nothing is held.
#include "base/numbers.h"
#include "io/folder.h"
#include "soak/inside.h"
#include "soak/ledger.h"

#include <ocellus/io.h>

#include <glob.h>

typedef struct sweep {
    request_kind kind;
    workload *run;
    const char *device;
    bool is_long; // only for OCELLUS_TEST_ALL
    const char *model;
    int last; // if set, just so many are refused, at the end
} sweep;

static void save_and_load(session *work, int part, const char *path) {
    uint8_t pixels[5 * 4 * 3];
    for (int i = 0; i < OC_COUNT(pixels); i++)
        pixels[i] = 4 * i;
    oc_image photo = {OC_PIXELS_RGB, 5, 4, .data = pixels, .bytes = sizeof pixels};
    oc_tensor array = {
        .type = OC_UINT8, .rank = 2, .shape = {4, 15}, .data = pixels, .bytes = sizeof pixels};
    oc_status status = oc_photo_can_save(path) ? oc_photo_save(&photo, path, &work->error)
                                               : oc_npy_save(&array, &path, 1, &work->error);
    if (!went_well(work, status == OC_OK))
        return;
    oc_file *file = oc_file_load(path, &work->error);
    if (went_well(work, file))
        note_bytes(work, part, file->photo ? file->photo->data : file->tensor->data, sizeof pixels);
    oc_file_destroy(file);
    assert_int_equal(remove(path), 0);
}

static void files(session *work) {
    static const char *const paths[] = {"a.png", "a.jpg", "a.bmp", "a.ppm", "a.npy"};
    for (int i = 0; i < OC_COUNT(paths); i++)
        save_and_load(work, i, paths[i]);
    if (went_well(work, oc_bytes_save("cat\ndog\n", 8, "a.txt", &work->error) == OC_OK)) {
        oc_labels *labels = oc_labels_load("a.txt", &work->error);
        if (went_well(work, labels))
            note_bytes(work, OC_COUNT(paths), labels->names[1], 3);
        oc_labels_destroy(labels);
        assert_int_equal(remove("a.txt"), 0);
    }
    glob_t left;
    assert_int_equal(glob("*", GLOB_PERIOD | GLOB_NOSORT, NULL, &left), 0);
    assert_int_equal(left.gl_pathc, 2); // the folder and its parent
    globfree(&left);
}

static void cascade_file(session *work) {
    static const char text[] =
        "<opencv_storage><c><size>12 12</size><stages><_><trees><_><_>"
        "<feature><rects><_>0 0 12 12 -1.</_><_>0 0 6 12 2.</_></rects><tilted>0</tilted></feature>"
        "<threshold>0.5</threshold><left_val>-1</left_val><right_val>1</right_val>"
        "</_></_></trees><stage_threshold>0</stage_threshold></_></stages></c></opencv_storage>";
    if (!went_well(work, oc_bytes_save(text, strlen(text), "a.xml", &work->error) == OC_OK))
        return;
    oc_cascade *cascade = oc_cascade_load("a.xml", &work->error);
    if (went_well(work, cascade))
        note_bytes(work, 0, cascade->nodes, sizeof *cascade->nodes);
    oc_cascade_destroy(cascade);
}

// Run behind sharing_driver, which has OpenCL build in batches.
static void batched_network(session *work) {
    cached_network(work);
}

// Returns the number of requests.
static int attempt(const sweep *plan, session *work, const char *device, int turn) {
    *work = (session){.device = {.name = device, .threads = 1, .cache_folder = ""}};
    nftw("cache", remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    watch_requests(plan->kind, turn);
    plan->run(work);
    return stop_watching();
}

static const char *fault_of(const sweep *plan, const session *work, const session *right,
                            const holdings *before, int usually_left) {
    const char *refused = refused_request();
    int left = take_objects_left_to_contexts();
    const char *leaked = changed_since(before);
    if (leaked)
        return leaked;
    // With no context to delete them in, objects go when the device closes.
    if (left > usually_left && strncmp(refused, "egl", 3) != 0)
        return "an OpenGL ES object was left to its context";
    if (wrong_part(work, right) >= 0)
        return "a wrong result";
    if (work->has_unclear_failure)
        return "a failure with no error";
    if (work->first_failure.status == OC_INVALID || work->first_failure.status == OC_UNSUPPORTED)
        return "the caller was blamed";
    if (plan->kind == ALLOCATIONS && work->blames_driver)
        return "the driver was blamed";
    if (plan->kind == ALLOCATIONS && work->failures &&
        work->first_failure.status != OC_OUT_OF_MEMORY)
        return "a status other than OC_OUT_OF_MEMORY";
    return NULL;
}

// The kernel compiler alone asks its scope tens of thousands of times, from a few places. What a
// refused binding spoils depends on what was bound before.
static bool is_chosen(request asked) {
    if (!is_thorough())
        return asked.repeat == 0 || !strcmp(asked.name, "glBindBufferBase");
    return asked.repeat < 3 || strcmp(asked.name, "oc_allocate") != 0;
}

static void refuse_in_turn(const void *context) {
    const sweep *plan = context;
    session right, work;
    attempt(plan, &right, "reference", -1);
    assert_ok(right.first_failure.status, right.first_failure);
    assert_true(right.results[0] > 0 || right.results[8] > 0);
    attempt(plan, &work, plan->device, -1); // drivers keep files open from their first use
    take_objects_left_to_contexts();
    holdings before = count_holdings();
    int requests = attempt(plan, &work, plan->device, -1);
    int usually_left = take_objects_left_to_contexts();
    assert_ok(work.first_failure.status, work.first_failure);
    assert_int_equal(wrong_part(&work, &right), -1);
    assert_null(changed_since(&before));

    int refused = 0, errors = 0, faults = 0;
    for (int turn = 0; turn < requests; turn++) {
        if (plan->last ? turn < requests - plan->last : !is_chosen(request_at(turn)))
            continue;
        attempt(plan, &work, plan->device, turn);
        if (!refused_request())
            continue;
        refused++;
        errors += work.failures > 0;
        const char *fault = fault_of(plan, &work, &right, &before, usually_left);
        if (!fault)
            continue;
        print_error("request %d, %s: %s; the first error: %.300s\n", turn, refused_request(), fault,
                    work.first_failure.message);
        before = count_holdings();
        faults++;
    }
    print_message("%d of %d requests were refused, and %d of those ended in an error\n", refused,
                  requests, errors);
    assert_int_equal(faults, 0);
    assert_true(refused > 0);
    attempt(plan, &work, plan->device, -1); // nothing is spoilt for good
    assert_int_equal(work.failures, 0);
    assert_int_equal(wrong_part(&work, &right), -1);
}

static void fails_cleanly(void **state) {
    const sweep *plan = *state;
    const char *data = getenv("OCELLUS_TEST_DATA");
    bool is_long = plan->is_long;
#ifdef __SANITIZE_ADDRESS__
    is_long |= strcmp(plan->device, "cpu") != 0; // compiling a kernel is slow there
#endif
    if ((is_long && !is_thorough()) || (plan->model && !data))
        skip();
    char path[4096];
    if (plan->model)
        snprintf(path, sizeof path, "%s/models/%s", data, plan->model);
    model_path = path;
    if (plan->run == imports || plan->run == batched_network) {
        setenv("OCELLUS_VULKAN_LIBRARY", SHARING_DRIVER, true);
        setenv("OCELLUS_EGL_LIBRARY", SHARING_DRIVER, true);
        setenv("OCELLUS_OPENCL_LIBRARY", SHARING_DRIVER, true);
    }
    if (plan->run == lent_resources || plan->run == imports)
        within_application(plan->run == imports ? "reference" : plan->device, refuse_in_turn, plan);
    else
        refuse_in_turn(plan);
}

#define SWEEP(kind, run, device, ...)                                                              \
    {                                                                                              \
#kind " of " #run " on " device, fails_cleanly, NULL, NULL, &(sweep) {                     \
            kind, run, device, __VA_ARGS__                                                         \
        }                                                                                          \
    }
#define QUICK .is_long = false
#define LONG .is_long = true
#define ON_DRIVERS(kind, run, length)                                                              \
    SWEEP(kind, run, "gles", length), SWEEP(kind, run, "gles-fragment", length),                   \
        SWEEP(kind, run, "vulkan", length), SWEEP(kind, run, "opencl", length)

static void *folder;

static int enter(void **state) {
    (void)state;
    return enter_folder(&folder);
}

static int leave(void **state) {
    (void)state;
    return leave_folder(&folder);
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        SWEEP(ALLOCATIONS, files, "cpu", QUICK),
        SWEEP(ALLOCATIONS, cascade_file, "cpu", QUICK),
        SWEEP(ALLOCATIONS, network, "reference", QUICK),
        SWEEP(ALLOCATIONS, network, "cpu", QUICK),
        SWEEP(ALLOCATIONS, network, "openacc", LONG),
        SWEEP(ALLOCATIONS, single_calls, "cpu", LONG),
        SWEEP(ALLOCATIONS, detector, "cpu", QUICK),
        SWEEP(ALLOCATIONS, features, "cpu", LONG),
        SWEEP(ALLOCATIONS, tuned_network, "cpu", LONG),
        SWEEP(ALLOCATIONS, published_model, "cpu", .model = "mnist_8.onnx"),
        SWEEP(ALLOCATIONS, published_model, "cpu", .model = "mobilenet_v1_0.25_128_uint8.tflite",
              LONG),
        SWEEP(ALLOCATIONS, cached_network, "vulkan", .last = 64), // the warm start
        ON_DRIVERS(DRIVER_CALLS, network, QUICK),
        ON_DRIVERS(DRIVER_CALLS, cached_network, LONG),
        ON_DRIVERS(DRIVER_CALLS, single_calls, LONG),
        ON_DRIVERS(DRIVER_CALLS, lent_resources, QUICK),
        ON_DRIVERS(ALLOCATIONS, lent_resources, LONG),
        ON_DRIVERS(ALLOCATIONS, network, LONG),
        ON_DRIVERS(ALLOCATIONS, cached_network, LONG),
        SWEEP(DRIVER_CALLS, own_shaders, "gles", QUICK),
        SWEEP(DRIVER_CALLS, own_shaders, "opencl", LONG),
        SWEEP(ALLOCATIONS, own_shaders, "gles", LONG),
        SWEEP(ALLOCATIONS, own_shaders, "opencl", LONG),
        // Last, since they put a library before the drivers.
        SWEEP(DRIVER_CALLS, imports, "gles", QUICK),
        SWEEP(DRIVER_CALLS, imports, "opencl", QUICK),
        SWEEP(DRIVER_CALLS, imports, "vulkan", QUICK),
        SWEEP(DRIVER_CALLS, batched_network, "opencl", LONG),
        SWEEP(ALLOCATIONS, batched_network, "opencl", LONG),
        SWEEP(ALLOCATIONS, imports, "vulkan", LONG),
        SWEEP(ALLOCATIONS, imports, "gles", LONG),
        SWEEP(ALLOCATIONS, imports, "opencl", LONG),
    };
    if (count > 1)
        cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, enter, leave);
}
