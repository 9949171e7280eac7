// Streaming from a camera into buffers that are mapped from its driver.
#include "io/camera.h"

#include "base/clock.h"
#include "base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    WANTED_BUFFERS = 6,
    MOST_DAMAGED = 100, // in a row; cameras do start with a few
    USEFUL_WAIT = 100,  // milliseconds; in less, a fresh frame may not come
};

// A buffer as either kind of device has described it.
typedef struct buffer_state {
    struct v4l2_buffer buffer;
    struct v4l2_plane planes[MOST_PLANES];
} buffer_state;

typedef struct reading {
    oc_camera *camera;
    int milliseconds;
    bool has_frame;
} reading;

int oc_ask_camera(const oc_camera *camera, unsigned long request, void *argument) {
    return TEMP_FAILURE_RETRY(ioctl(camera->file, request, argument)) < 0 ? errno : 0;
}

void oc_check_camera(oc_camera *camera, int problem, const char *action) {
    if (problem == ENODEV || problem == ENXIO)
        oc_throw(&camera->scope, OC_DEVICE_FAILED, "the camera was unplugged");
    if (problem == EBUSY)
        oc_throw(&camera->scope, OC_NO_DEVICE, "another program is using the camera");
    if (problem)
        oc_throw(&camera->scope, problem == ENOMEM ? OC_OUT_OF_MEMORY : OC_DEVICE_FAILED,
                 "the camera cannot %s: %s", action,
                 problem == ENOSPC ? "the bus has too little bandwidth; try MJPEG or a smaller size"
                                   : strerror(problem));
}

static int exchange_buffer(const oc_camera *camera, unsigned long request, int index,
                           buffer_state *state) {
    memset(state, 0, sizeof *state);
    struct v4l2_buffer *buffer = &state->buffer;
    buffer->index = index;
    buffer->type = camera->type;
    buffer->memory = V4L2_MEMORY_MMAP;
    bool has_planes = V4L2_TYPE_IS_MULTIPLANAR(camera->type);
    if (has_planes) {
        buffer->m.planes = state->planes;
        buffer->length = camera->plane_count;
    }
    int problem = oc_ask_camera(camera, request, buffer);
    if (!has_planes)
        state->planes[0] = (struct v4l2_plane){.bytesused = buffer->bytesused,
                                               .length = buffer->length,
                                               .m.mem_offset = buffer->m.offset};
    return problem;
}

static void give_back(oc_camera *camera, int index) {
    oc_check_camera(camera, exchange_buffer(camera, VIDIOC_QBUF, index, &(buffer_state){0}),
                    "take a buffer");
}

static void unmap(void *resource) {
    const camera_buffer *buffer = resource;
    munmap(buffer->start, buffer->bytes);
}

static void map_buffer(oc_camera *camera, int index) {
    camera_buffer *buffer = &camera->buffers[index];
    buffer_state state;
    oc_check_camera(camera, exchange_buffer(camera, VIDIOC_QUERYBUF, index, &state),
                    "describe a buffer");
    int64_t page = sysconf(_SC_PAGESIZE);
    for (int i = 0; i < camera->plane_count; i++) {
        buffer->offsets[i] = buffer->bytes;
        buffer->lengths[i] = state.planes[i].length;
        buffer->bytes += oc_round_up(state.planes[i].length, page);
    }
    buffer->start = mmap(NULL, buffer->bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    oc_check_camera(camera, buffer->start == MAP_FAILED ? errno : 0, "share its buffers");
    oc_defer(&camera->scope, unmap, buffer);
    for (int i = 0; i < camera->plane_count; i++) {
        void *plane =
            mmap(buffer->start + buffer->offsets[i], buffer->lengths[i], PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_FIXED, camera->file, state.planes[i].m.mem_offset);
        oc_check_camera(camera, plane == MAP_FAILED ? errno : 0, "share its buffers");
    }
}

static void close_file(void *camera) {
    close(((oc_camera *)camera)->file);
}

static void stop_streaming(void *resource) {
    oc_camera *camera = resource;
    oc_ask_camera(camera, VIDIOC_STREAMOFF, &camera->type);
}

static void start_streaming(oc_camera *camera) {
    struct v4l2_requestbuffers request = {
        .count = WANTED_BUFFERS, .type = camera->type, .memory = V4L2_MEMORY_MMAP};
    oc_check_camera(camera, oc_ask_camera(camera, VIDIOC_REQBUFS, &request), "make its buffers");
    if (request.count < 2)
        oc_throw(&camera->scope, OC_OUT_OF_MEMORY, "the camera has no room for two frames");
    camera->buffer_count = (int)oc_min(request.count, MOST_BUFFERS);
    size_t largest = 0;
    for (int i = 0; i < camera->buffer_count; i++) {
        map_buffer(camera, i);
        give_back(camera, i);
        largest = oc_max((int64_t)largest, (int64_t)camera->buffers[i].bytes);
    }
    if (camera->is_jpeg)
        camera->jpeg = oc_allocate(&camera->scope, largest + 2, 1);
    oc_check_camera(camera, oc_ask_camera(camera, VIDIOC_STREAMON, &camera->type), "start");
    oc_defer(&camera->scope, stop_streaming, camera);
}

// An HDMI or analogue input has such events, and after one it must be set up again.
static void watch_signal(oc_camera *camera) {
    struct v4l2_event_subscription changes = {.type = V4L2_EVENT_SOURCE_CHANGE};
    oc_ask_camera(camera, VIDIOC_G_INPUT, &changes.id);
    int problem = oc_ask_camera(camera, VIDIOC_SUBSCRIBE_EVENT, &changes);
    if (problem != ENOTTY && problem != EINVAL)
        oc_check_camera(camera, problem, "watch its signal");
}

typedef struct opening {
    oc_camera *camera;
    const char *path;
    const oc_camera_params *params;
} opening;

static void open_camera(void *context) {
    const opening *job = context;
    oc_camera *camera = job->camera;
    if (!job->path)
        oc_throw(&camera->scope, OC_INVALID, "the camera's path is null");
    camera->scope.subject = camera->path = oc_format(&camera->scope, "%s", job->path);
    camera->file =
        (int)TEMP_FAILURE_RETRY(open(job->path, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOCTTY));
    if (camera->file < 0)
        oc_throw(&camera->scope, errno == ENOMEM ? OC_OUT_OF_MEMORY : OC_NO_DEVICE,
                 "cannot be opened: %s%s", strerror(errno),
                 errno == EACCES ? "; is this user in the group video?" : "");
    oc_defer(&camera->scope, close_file, camera);
    oc_agree_on_format(camera, job->params);
    start_streaming(camera);
    watch_signal(camera);
}

oc_camera *oc_camera_open(const char *path, const oc_camera_params *params, oc_error *error) {
    static const oc_camera_params defaults;
    oc_camera *camera = calloc(1, sizeof *camera);
    if (!camera) {
        oc_fail(error, OC_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    camera->lent = -1;
    camera->sequence = -1;
    opening job = {camera, path, params ? params : &defaults};
    if (oc_try(&camera->scope, open_camera, &job, error) == OC_OK)
        return camera;
    oc_camera_close(camera);
    return NULL;
}

void oc_camera_close(oc_camera *camera) {
    if (!camera)
        return;
    oc_file_destroy(camera->decoded);
    oc_scope_release(&camera->scope);
    free(camera);
}

const oc_camera_info *oc_camera_describe(const oc_camera *camera) {
    return &camera->info;
}

// For JPEG only `data` and `bytes` count.
static oc_status locate_pixels(oc_camera *camera, const buffer_state *state, oc_image *image) {
    const camera_buffer *buffer = &camera->buffers[state->buffer.index];
    if (state->buffer.flags & V4L2_BUF_FLAG_ERROR)
        return oc_fail(&camera->damage, OC_INVALID, "the driver marked it as bad");
    *image = camera->info.image;
    size_t first = state->planes[0].data_offset;
    for (int i = 0; i < camera->plane_count; i++) {
        const struct v4l2_plane *plane = &state->planes[i];
        size_t rows = i ? (image->height + 1) / 2 : image->height;
        size_t least = i + 1 < camera->plane_count ? camera->strides[i] * rows : 1;
        if (plane->bytesused > buffer->lengths[i] || plane->bytesused < plane->data_offset ||
            plane->bytesused - plane->data_offset < least)
            return oc_fail(&camera->damage, OC_INVALID, "a plane had %u of %zu bytes",
                           plane->bytesused, buffer->lengths[i]);
        if (i > 0)
            image->chroma[i - 1] =
                (oc_plane){buffer->offsets[i] + plane->data_offset - first, camera->strides[i]};
        image->bytes = buffer->offsets[i] + plane->bytesused - first;
    }
    image->data = buffer->start + first;
    if (!camera->is_jpeg && oc_image_check(image, NULL) != OC_OK)
        return oc_fail(&camera->damage, OC_INVALID, "%zu bytes are too few for %dx%d %s",
                       image->bytes, image->width, image->height, camera->info.format);
    return OC_OK;
}

// Cameras leave out the Huffman tables, which the decoder then supplies, and some the end marker.
// With that added, a frame that is really cut still lacks some of its blocks.
static oc_status decode(oc_camera *camera, oc_image *image) {
    memcpy(mempcpy(camera->jpeg, image->data, image->bytes), "\xff\xd9", 2);
    if (camera->jpeg[0] != 0xff)
        return oc_fail(&camera->damage, OC_INVALID, "it was not JPEG");
    oc_file_destroy(camera->decoded);
    camera->decoded = oc_file_load_memory(camera->jpeg, image->bytes + 2, &camera->damage);
    if (!camera->decoded && camera->damage.status == OC_OUT_OF_MEMORY)
        oc_throw(&camera->scope, OC_OUT_OF_MEMORY, "%s", camera->damage.message);
    if (!camera->decoded)
        return camera->damage.status;
    const oc_image *photo = camera->decoded->photo;
    if (photo->width != image->width || photo->height != image->height)
        return oc_fail(&camera->damage, OC_INVALID, "it was %dx%d", photo->width, photo->height);
    *image = *photo;
    return OC_OK;
}

static void drop(oc_camera *camera, int index, bool is_damaged) {
    give_back(camera, index);
    camera->dropped++;
    camera->damaged += is_damaged;
    if (is_damaged && camera->damaged >= MOST_DAMAGED)
        oc_throw(&camera->scope, OC_DEVICE_FAILED,
                 "%d frames in a row were damaged; of the last: %s", camera->damaged,
                 camera->damage.message);
}

// Takes all the frames that are ready, and returns how many. The newest whole one is lent.
static int take_ready(oc_camera *camera, struct v4l2_buffer *newest) {
    for (int count = 0;; count++) {
        buffer_state state;
        // A camera that is faster than this loop must not keep it going.
        int problem = count < camera->buffer_count
                          ? exchange_buffer(camera, VIDIOC_DQBUF, 0, &state)
                          : EAGAIN;
        if (problem == EAGAIN)
            return count;
        oc_check_camera(camera, problem, "deliver a frame");
        int index = (int)state.buffer.index;
        if (state.buffer.index >= (uint32_t)camera->buffer_count)
            oc_throw(&camera->scope, OC_DEVICE_FAILED, "the camera names a buffer that it lacks");
        oc_image image;
        if (locate_pixels(camera, &state, &image) != OC_OK) {
            drop(camera, index, true);
            continue;
        }
        int older = camera->lent;
        camera->lent = index;
        camera->frame.image = image;
        *newest = state.buffer;
        if (older >= 0)
            drop(camera, older, false);
    }
}

static int take_back_lent(oc_camera *camera) {
    int index = camera->lent;
    camera->lent = -1;
    return index;
}

static void deliver(oc_camera *camera, const struct v4l2_buffer *buffer) {
    // The driver counts the frames for which it had no buffer, if it counts at all. Two fields in
    // buffers of their own share a number.
    int64_t skipped = oc_max((int32_t)(buffer->sequence - (uint32_t)camera->sequence - 1), 0);
    bool is_monotonic =
        (buffer->flags & V4L2_BUF_FLAG_TIMESTAMP_MASK) == V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC;
    camera->frame.seconds =
        is_monotonic ? (double)buffer->timestamp.tv_sec + (double)buffer->timestamp.tv_usec / 1e6
                     : oc_now_in_milliseconds() / 1e3;
    int64_t unreported = camera->sequence < 0 ? camera->dropped : skipped - camera->counted_early;
    camera->frame.dropped = (int)oc_max(camera->dropped, unreported);
    camera->counted_early = camera->frame.dropped - unreported;
    camera->frame.damaged = camera->damaged;
    camera->sequence = buffer->sequence;
    camera->dropped = camera->damaged = 0;
}

static void check_signal(oc_camera *camera) {
    camera->has_lost_signal |= oc_ask_camera(camera, VIDIOC_DQEVENT, &(struct v4l2_event){0}) == 0;
    if (camera->has_lost_signal)
        oc_throw(&camera->scope, OC_DEVICE_FAILED, "its signal has changed or was lost");
}

static void read_frame(void *context) {
    reading *job = context;
    oc_camera *camera = job->camera;
    camera->scope.subject = camera->path;
    double deadline = oc_now_in_milliseconds() + job->milliseconds;
    if (camera->lent >= 0)
        give_back(camera, take_back_lent(camera));
    struct pollfd ready = {.fd = camera->file, .events = POLLIN | POLLPRI};
    for (bool is_first = true;; is_first = false) {
        check_signal(camera);
        struct v4l2_buffer newest = {0};
        int count = take_ready(camera, &newest);
        if (count == 0 && ready.revents & (POLLERR | POLLHUP | POLLNVAL))
            oc_throw(&camera->scope, OC_DEVICE_FAILED, "the camera has stopped");
        // A driver whose buffers are full drops the new frames, so even the last of those is old.
        // Some keep one buffer back, and one was lent.
        bool is_old = camera->lent >= 0 && is_first && count >= oc_max(camera->buffer_count - 2, 2);
        // A slow caller who does not wait would never see any other.
        if (is_old && (!camera->is_starved || job->milliseconds >= USEFUL_WAIT))
            drop(camera, take_back_lent(camera), false);
        camera->is_starved = is_old || (camera->is_starved && camera->lent < 0);
        if (camera->lent >= 0 && camera->is_jpeg && decode(camera, &camera->frame.image) != OC_OK)
            drop(camera, take_back_lent(camera), true);
        job->has_frame = camera->lent >= 0;
        if (job->has_frame) {
            deliver(camera, &newest);
            return;
        }
        double left = deadline - oc_now_in_milliseconds();
        int woken = left > 0 ? poll(&ready, 1, (int)left + 1) : 0;
        if (woken == 0 || (woken < 0 && errno == EINTR))
            return;
        oc_check_camera(camera, woken < 0 ? errno : 0, "be waited for");
    }
}

oc_status oc_camera_read(oc_camera *camera, int milliseconds, const oc_frame **frame,
                         oc_error *error) {
    reading job = {camera, (int)oc_clamp(milliseconds, 0, INT32_MAX - 1), false};
    oc_status status = oc_try(&camera->scope, read_frame, &job, error);
    *frame = status == OC_OK && job.has_frame ? &camera->frame : NULL;
    return status;
}
