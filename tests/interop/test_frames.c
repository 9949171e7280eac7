// Frames in flight, from and to host memory.
#include "device/gles/gles.h"
#include "device/opencl/opencl.h"
#include "device/vulkan/vulkan.h"
#include "interop/application.h"

#include <dlfcn.h>
#include <string.h>

// The input is overwritten at once, since a submission must have copied it.
static const float *submit_random(application *app, oc_plan *plan, const oc_graph *graph,
                                  oc_fence *fence) {
    float *values = random_floats(app, NETWORK_VALUES);
    const float *expected = expected_from(app, graph, NULL, values);
    must(oc_plan_bind_input(plan, 0, values, NETWORK_BYTES, &app->error));
    must(oc_plan_submit(plan, fence, &app->error));
    memset(values, 0, NETWORK_BYTES);
    return expected;
}

static void collect(application *app, oc_plan *plan, oc_fence fence, const float *expected) {
    must(oc_plan_wait(plan, fence, &app->error));
    assert_true(oc_plan_is_done(plan, fence));
    assert_near(oc_plan_output(plan, 0)->data, expected, NETWORK_VALUES);
}

static void stream(application *app, oc_plan *plan, const oc_graph *graph) {
    oc_fence earlier, later;
    const float *expected = submit_random(app, plan, graph, &earlier);
    for (int i = 0; i < 3; i++, earlier = later) {
        const float *next = submit_random(app, plan, graph, &later);
        collect(app, plan, earlier, expected);
        expected = next;
    }
    // In the other order, and with outputs that outlast a submission.
    const float *next = submit_random(app, plan, graph, &later);
    collect(app, plan, later, next);
    const float *last = submit_random(app, plan, graph, &later);
    assert_near(oc_plan_output(plan, 0)->data, next, NETWORK_VALUES);
    collect(app, plan, earlier, expected);
    collect(app, plan, later, last);

    const float *values = random_floats(app, NETWORK_VALUES);
    must(oc_plan_bind_input(plan, 0, values, NETWORK_BYTES, &app->error));
    must(oc_plan_run(plan, &app->error));
    assert_near(oc_plan_output(plan, 0)->data, expected_from(app, graph, NULL, values),
                NETWORK_VALUES);
}

APPLICATION_TEST(each_frame_has_its_own_outputs) {
    const oc_graph *graph = small_network(app);
    bool is_host = app->device->backend->language == OC_LANGUAGE_HOST;
    for (int choice = 0; choice < (is_host ? 1 : OC_COUNT(cpu_choices)); choice++) {
        // A device with a context of its own takes frames too.
        oc_plan *plan = keep_plan(app, choice % 2 ? app->owner : app->device, graph);
        move_to_cpu(plan, cpu_choices[choice]);
        stream(app, plan, graph);
        oc_fence fence;
        const float *expected = submit_random(app, plan, graph, &fence); // after a plain run
        collect(app, plan, fence, expected);
        submit_random(app, plan, graph, NULL); // it is destroyed with this one in flight
    }
}

APPLICATION_TEST(staging_need_not_stay_mapped) {
    ((gles_device *)app->device)->gl.glBufferStorageEXT = NULL;
    const oc_graph *graph = small_network(app);
    stream(app, keep_plan(app, app->device, graph), graph);
}

APPLICATION_TEST(images_pass_with_gaps_and_odd_rows) {
    oc_image image = {OC_PIXELS_RGB, 13, 6, 41, .bytes = sizeof(char[6][41])};
    const oc_graph *graph = mirroring(app, image);
    oc_plan *plan = keep_plan(app, app->device, graph);
    const void *expected[OC_FRAMES_IN_FLIGHT];
    for (int i = 0; i < OC_FRAMES_IN_FLIGHT; i++) {
        image.data = random_bytes(app, image.bytes);
        expected[i] = expected_from(app, graph, &image, NULL);
        must(oc_plan_bind_image(plan, 0, &image, &app->error));
        must(oc_plan_submit(plan, NULL, &app->error));
    }
    for (int i = 0; i < OC_FRAMES_IN_FLIGHT; i++) {
        must(oc_plan_wait(plan, i + 1, &app->error));
        assert_memory_equal(oc_plan_output_image(plan, 0)->data, expected[i], sizeof(char[6][39]));
    }
}

// They are written once, and a plan that is not checked has not run before its first frame.
APPLICATION_TEST(the_spare_lanes_of_an_input_are_kept) {
    const oc_graph *graph = small_network(app);
    oc_plan *plan = keep_plan(app, app->device, graph);
    oc_memory *memory = placement_of(plan, plan->inputs[0].storage)->memory;
    float values[NETWORK_VALUES + 1] = {[NETWORK_VALUES] = 7};
    must(oc_memory_write(memory, values, sizeof values, &app->error));
    oc_fence fence;
    const float *expected = submit_random(app, plan, graph, &fence);
    collect(app, plan, fence, expected);
    must(oc_memory_read(memory, values, sizeof values, &app->error));
    assert_float_equal(values[NETWORK_VALUES], 7, 0);
}

APPLICATION_TEST(no_outputs_are_lost) {
    const oc_graph *graph = small_network(app);
    oc_plan *plan = keep_plan(app, app->device, graph);
    oc_fence fence = 7;
    assert_refused(oc_plan_wait(plan, 1, &app->error), OC_INVALID, "has not been submitted");
    assert_refused(oc_plan_submit(plan, &fence, &app->error), OC_INVALID, "nothing is bound");
    assert_int_equal(fence, 0);
    const float *first = submit_random(app, plan, graph, NULL);
    assert_refused(oc_plan_run(plan, &app->error), OC_INVALID, "frame 1 is in flight");
    const float *second = submit_random(app, plan, graph, NULL);
    assert_refused(oc_plan_submit(plan, NULL, &app->error), OC_INVALID, "frame 1 is in flight");
    collect(app, plan, 1, first);
    collect(app, plan, 2, second);
    collect(app, plan, 2, second);
    assert_refused(oc_plan_wait(plan, 1, &app->error), OC_INVALID, "its outputs are gone");
}

static void compose_lookup(oc_graph *graph, void *context) {
    (void)context;
    const oc_value *found =
        OC_NODE(graph, "Gather", OC_FLOAT_LIST(graph, 0, 5, 7), OC_INPUT(graph, OC_INT64, 4));
    oc_compose_output(graph, OC_NODE(graph, "NonZero", found));
}

APPLICATION_TEST(faults_and_sizes_belong_to_their_frame) {
    oc_plan *plan =
        keep_plan(app, app->device, keep_graph(app, compose_graph(compose_lookup, NULL)));
    int64_t indices[] = {0, 1, 9, 2};
    must(oc_plan_bind_input(plan, 0, indices, sizeof indices, &app->error));
    must(oc_plan_submit(plan, NULL, &app->error));
    indices[2] = 0;
    must(oc_plan_submit(plan, NULL, &app->error));
    assert_refused(oc_plan_wait(plan, 1, &app->error), OC_INVALID, "ind");
    assert_null(oc_plan_output(plan, 0)->data);
    must(oc_plan_wait(plan, 2, &app->error));
    assert_int_equal(oc_plan_output(plan, 0)->bytes, sizeof(int64_t[2]));
    assert_memory_equal(oc_plan_output(plan, 0)->data, ((int64_t[]){1, 3}), sizeof(int64_t[2]));
}

// Calls `release` only after two frames have been submitted to a device that can do nothing yet. A
// submission that waited would never return.
static void submit_while_held(application *app, oc_plan *plan, const oc_graph *graph,
                              void (*release)(application *, void *), void *hold) {
    const float *first = submit_random(app, plan, graph, NULL);
    const float *second = submit_random(app, plan, graph, NULL);
    assert_false(oc_plan_is_done(plan, 1) || oc_plan_is_done(plan, 2));
    release(app, hold);
    collect(app, plan, 1, first);
    collect(app, plan, 2, second);
}

static void leave_device(application *app, void *hold) {
    (void)hold;
    oc_device_leave(app->device);
}

APPLICATION_TEST(a_busy_host_is_not_waited_for) {
    const oc_graph *graph = small_network(app);
    oc_plan *plan = keep_plan(app, app->device, graph);
    must(oc_device_enter(app->device, &app->error));
    submit_while_held(app, plan, graph, leave_device, NULL);
}

#define OPENCL(name) ((__typeof__(name) *)dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), #name))

static void complete_event(application *app, void *event) {
    (void)app;
    OPENCL(clSetUserEventStatus)(event, CL_COMPLETE);
    OPENCL(clReleaseEvent)(event);
}

APPLICATION_TEST(a_busy_queue_is_not_waited_for) {
    const opencl_device *owner = (opencl_device *)app->owner;
    const oc_graph *graph = small_network(app);
    oc_plan *plan = keep_plan(app, app->device, graph);
    own_buffer buffer = create_buffer(app, "12345678", 8);
    cl_event event = OPENCL(clCreateUserEvent)(owner->context, NULL);
    assert_int_equal(owner->api.clEnqueueCopyBuffer(owner->queue, buffer.resource.opencl,
                                                    buffer.resource.opencl, 0, 4, 4, 1, &event,
                                                    NULL),
                     CL_SUCCESS);
    submit_while_held(app, plan, graph, complete_event, event);
}

static cl_int deny_unified_memory(cl_device_id id, cl_device_info name, size_t bytes, void *value,
                                  size_t *given) {
    cl_int code = OPENCL(clGetDeviceInfo)(id, name, bytes, value, given);
    if (name == CL_DEVICE_HOST_UNIFIED_MEMORY)
        *(cl_bool *)value = CL_FALSE;
    return code;
}

APPLICATION_TEST(frames_cross_a_bus) {
    ((opencl_device *)app->device)->api.clGetDeviceInfo = deny_unified_memory;
    const oc_graph *graph = small_network(app);
    stream(app, keep_plan(app, app->device, graph), graph);
}

static int vulkan_waits;

static VkResult count_wait(VkQueue queue) {
    (void)queue;
    vulkan_waits++;
    return VK_SUCCESS;
}

static VkResult count_poll(VkDevice device, VkFence fence) {
    (void)device, (void)fence;
    return count_wait(NULL);
}

static VkResult count_fence_wait(VkDevice device, uint32_t count, const VkFence *fences,
                                 VkBool32 all, uint64_t timeout) {
    (void)count, (void)all, (void)timeout;
    return count_poll(device, *fences);
}

APPLICATION_TEST(submitting_asks_for_no_fence) {
    const oc_graph *graph = small_network(app);
    oc_plan *plan = keep_plan(app, app->device, graph);
    vulkan_api *api = &((vulkan_device *)app->device)->api;
    vulkan_api real = *api;
    api->vkQueueWaitIdle = count_wait;
    api->vkGetFenceStatus = count_poll;
    api->vkWaitForFences = count_fence_wait;
    const float *first = submit_random(app, plan, graph, NULL);
    const float *second = submit_random(app, plan, graph, NULL);
    *api = real;
    assert_int_equal(vulkan_waits, 0);
    collect(app, plan, 1, first);
    collect(app, plan, 2, second);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_DEVICE(the_spare_lanes_of_an_input_are_kept, "vulkan"),
        ON_ALL_DEVICES(each_frame_has_its_own_outputs),
        ON_DRIVERS(images_pass_with_gaps_and_odd_rows),
        ON_DEVICE(images_pass_with_gaps_and_odd_rows, "cpu"),
        ON_DEVICE(no_outputs_are_lost, "cpu"),
        ON_DEVICE(no_outputs_are_lost, "gles"),
        ON_DEVICE(faults_and_sizes_belong_to_their_frame, "cpu"),
        ON_DEVICE(faults_and_sizes_belong_to_their_frame, "gles"),
        ON_DEVICE(a_busy_host_is_not_waited_for, "cpu"),
        ON_DEVICE(a_busy_queue_is_not_waited_for, "opencl"),
        ON_DEVICE(staging_need_not_stay_mapped, "gles"),
        ON_DEVICE(frames_cross_a_bus, "opencl"),
        ON_DEVICE(submitting_asks_for_no_fence, "vulkan"),
    };
    return RUN_TESTS(tests);
}
