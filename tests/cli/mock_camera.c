// Preloaded, this makes any plain file a V4L2 camera, whose buffers lie in that file. It answers as
// the kernel's videobuf2 does, and aborts where a caller breaks a rule that a driver might not
// check.
//
//   MOCK_FORMATS  such as "YUYV 64x48 30, MJPG 128x96 30"; the first is the one that is set
//   MOCK_FRAMES   a folder whose file N has frame N with no gaps; else its file 0 serves
//   MOCK_EVENTS   what the sensor does, a letter at each wait: . a frame, s a short one, e one with
//                 the error flag, u unplugging, i a broken queue, c a change of the signal, f a
//                 field that shares its number with the next. Those in [] happen while the caller
//                 is busy with the frame before. After the last, it gives no more.
//   MOCK_COLOUR   the colorspace, ycbcr_enc and quantization, as numbers
//   MOCK_TRAITS   any of: planar, padded (rows, and data within planes), busy, metadata,
//                 fixed-rate, input (it has events)
#include "mock_camera.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <poll.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define REQUIRE(rule) ((rule) ? (void)0 : (fputs("V4L2 misuse: " #rule "\n", stderr), abort()))

enum {
    MOST_BUFFERS = 6,
    PLANE_ROOM = 1 << 20
};

typedef struct mode {
    char code[5];
    unsigned width;
    unsigned height;
    unsigned rate;
} mode;

typedef struct buffer {
    unsigned queued; // its place in the queue, or 0
    bool is_done;
    bool is_bad;
    unsigned sequence;
    unsigned used[2];
} buffer;

static int camera = -1;
static mode modes[16];
static int mode_count;
static mode current;
static buffer buffers[MOST_BUFFERS];
static unsigned buffer_count, queue_length, sequence;
static bool is_streaming, has_delivered, is_subscribed, has_event;
static int lasting_error;
static const char *events;
int (*mock_camera_refusal)(unsigned request);

void mock_camera_reset(void) {
    camera = -1;
    mode_count = lasting_error = 0;
    buffer_count = queue_length = sequence = 0;
    is_streaming = has_delivered = is_subscribed = has_event = false;
    memset(buffers, 0, sizeof buffers);
}

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

static bool has(const char *trait) {
    return strstr(setting("MOCK_TRAITS"), trait) != NULL;
}

static unsigned next_number(const char **text) {
    *text += strcspn(*text, "0123456789");
    return (unsigned)strtoul(*text, (char **)text, 10);
}

static void read_settings(void) {
    for (const char *text = setting("MOCK_FORMATS"); *text; text += strspn(text, ", ")) {
        mode *added = &modes[mode_count++];
        memcpy(added->code, text, 4);
        text += 4;
        added->width = next_number(&text);
        added->height = next_number(&text);
        added->rate = next_number(&text);
    }
    current = modes[0];
    events = setting("MOCK_EVENTS");
}

static unsigned code_of(const mode *chosen) {
    return v4l2_fourcc(chosen->code[0], chosen->code[1], chosen->code[2], chosen->code[3]);
}

static unsigned buffer_type(void) {
    return has("planar") ? V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE : V4L2_BUF_TYPE_VIDEO_CAPTURE;
}

static unsigned plane_count(void) {
    return code_of(&current) == V4L2_PIX_FMT_NV12M ? 2 : 1;
}

static unsigned row_bytes(void) {
    char kind = current.code[0];
    return current.width * (kind == 'M' ? 0 : kind == 'N' ? 1 : kind == 'R' ? 3 : 2);
}

static unsigned stride(void) {
    return row_bytes() && has("padded") ? row_bytes() + 24 : row_bytes();
}

static unsigned data_offset(unsigned plane) {
    return has("planar") && has("padded") ? 32 + 64 * plane : 0;
}

static void fill(unsigned index, char event) {
    static char frame[PLANE_ROOM];
    char path[4096];
    snprintf(path, sizeof path, "%s/%u", setting("MOCK_FRAMES"), sequence);
    if (access(path, R_OK) != 0)
        snprintf(path, sizeof path, "%s/0", setting("MOCK_FRAMES"));
    int file = open(path, O_RDONLY);
    ssize_t bytes = read(file, frame, sizeof frame);
    close(file);
    REQUIRE(bytes > 0);
    buffer *filled = &buffers[index];
    *filled =
        (buffer){filled->queued, true, event == 'e', sequence, {data_offset(0), data_offset(1)}};
    unsigned step = row_bytes() ? row_bytes() : (unsigned)bytes;
    for (unsigned row = 0; row < bytes / step; row++) {
        unsigned plane = plane_count() == 2 && row >= current.height;
        off_t start = (off_t)(2 * index + plane) * PLANE_ROOM + filled->used[plane];
        REQUIRE(pwrite(camera, frame + (size_t)row * step, step, start) == (ssize_t)step);
        filled->used[plane] += stride() ? stride() : step;
    }
    if (event == 's')
        filled->used[0] -= filled->used[0] / 3;
}

// The earliest in the queue that is done, or that is not; -1 for none.
static int first_queued(bool is_done) {
    int first = -1;
    for (int i = 0; i < (int)buffer_count; i++)
        if (buffers[i].queued && buffers[i].is_done == is_done &&
            (first < 0 || buffers[i].queued < buffers[first].queued))
            first = i;
    return first;
}

// With no buffer free, it is the new frame that is lost.
static void happen(char event) {
    if (event == 'u' || event == 'i')
        lasting_error = event == 'u' ? ENODEV : EIO;
    else if (event == 'c')
        has_event = is_subscribed;
    else if (first_queued(false) >= 0)
        fill(first_queued(false), event);
    sequence += event != 'f';
}

static int describe_buffer(struct v4l2_buffer *asked, unsigned index) {
    if (asked->type != buffer_type() || index >= buffer_count)
        return EINVAL;
    REQUIRE(asked->memory == V4L2_MEMORY_MMAP && !asked->reserved2 && !asked->flags);
    const buffer *state = &buffers[index];
    asked->index = index;
    asked->sequence = state->sequence;
    asked->flags = V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC | (state->is_bad ? V4L2_BUF_FLAG_ERROR : 0);
    asked->timestamp = (struct timeval){500 + state->sequence / current.rate,
                                        state->sequence % current.rate * 1000000 / current.rate};
    if (!has("planar")) {
        asked->bytesused = state->used[0];
        asked->length = PLANE_ROOM - 100;
        asked->m.offset = 2 * index * PLANE_ROOM;
        return 0;
    }
    if (!asked->m.planes || asked->length < plane_count() || asked->length > VIDEO_MAX_PLANES)
        return EINVAL;
    asked->length = plane_count();
    for (unsigned i = 0; i < plane_count(); i++)
        asked->m.planes[i] = (struct v4l2_plane){.bytesused = state->used[i],
                                                 .length = PLANE_ROOM / 2 - 100,
                                                 .m.mem_offset = (2 * index + i) * PLANE_ROOM,
                                                 .data_offset = data_offset(i)};
    return 0;
}

static int queue(struct v4l2_buffer *asked) {
    int problem = describe_buffer(asked, asked->index);
    if (problem || buffers[asked->index].queued)
        return EINVAL;
    buffers[asked->index] = (buffer){.queued = ++queue_length};
    // A driver may write to it from now on.
    static const char junk[256] = {1};
    REQUIRE(pwrite(camera, junk, sizeof junk, (off_t)2 * asked->index * PLANE_ROOM) > 0);
    return 0;
}

static int dequeue(struct v4l2_buffer *asked) {
    REQUIRE(fcntl(camera, F_GETFL) & O_NONBLOCK);
    if (!is_streaming)
        return EINVAL;
    int index = first_queued(true);
    if (index >= 0) {
        buffers[index].queued = 0;
        has_delivered = true;
        return describe_buffer(asked, index);
    }
    if (has_delivered && *events == '[') {
        while (*++events != ']')
            happen(*events);
        events++;
    }
    has_delivered = false;
    return EAGAIN;
}

// Takes the nearest mode: by format, then size, then rate.
static void choose(unsigned code, unsigned width, unsigned rate) {
    long best = -1;
    for (int i = 0; i < mode_count; i++) {
        long distance = (code_of(&modes[i]) != code) * 100000000L +
                        labs((long)modes[i].width - (long)width) * 1000 +
                        labs((long)modes[i].rate - (long)rate);
        if (best < 0 || distance < best) {
            best = distance;
            current = modes[i];
        }
    }
}

static int exchange_format(struct v4l2_format *format, bool sets) {
    if (format->type != buffer_type())
        return EINVAL;
    if (sets && (has("busy") || buffer_count))
        return EBUSY;
    if (sets)
        choose(format->fmt.pix.pixelformat, format->fmt.pix.width, 30);
    const char *colour = setting("MOCK_COLOUR");
    unsigned space = next_number(&colour);
    unsigned encoding = next_number(&colour);
    unsigned range = next_number(&colour);
    if (has("planar"))
        format->fmt.pix_mp = (struct v4l2_pix_format_mplane){
            current.width,
            current.height,
            code_of(&current),
            V4L2_FIELD_NONE,
            space,
            .plane_fmt = {{.bytesperline = stride()}, {.bytesperline = stride()}},
            .num_planes = plane_count(),
            .ycbcr_enc = encoding,
            .quantization = range};
    else
        format->fmt.pix = (struct v4l2_pix_format){current.width,
                                                   current.height,
                                                   code_of(&current),
                                                   V4L2_FIELD_NONE,
                                                   stride(),
                                                   .colorspace = space,
                                                   .priv = V4L2_PIX_FMT_PRIV_MAGIC,
                                                   .ycbcr_enc = encoding,
                                                   .quantization = range};
    return 0;
}

static int exchange_rate(struct v4l2_streamparm *settings, bool sets) {
    if (has("fixed-rate"))
        return ENOTTY;
    if (settings->type != buffer_type())
        return EINVAL;
    struct v4l2_fract *period = &settings->parm.capture.timeperframe;
    if (sets)
        choose(code_of(&current), current.width, period->denominator / period->numerator);
    settings->parm.capture.capability = V4L2_CAP_TIMEPERFRAME;
    *period = (struct v4l2_fract){1, current.rate};
    return 0;
}

static int list_format(struct v4l2_fmtdesc *listed) {
    for (int i = 0, index = 0; i < mode_count && listed->type == buffer_type(); i++) {
        if ((i == 0 || code_of(&modes[i]) != code_of(&modes[i - 1])) &&
            index++ == (int)listed->index) {
            listed->pixelformat = code_of(&modes[i]);
            return 0;
        }
    }
    return EINVAL;
}

static int request_buffers(struct v4l2_requestbuffers *request) {
    if (request->type != buffer_type() || request->memory != V4L2_MEMORY_MMAP)
        return EINVAL;
    buffer_count = request->count = request->count < MOST_BUFFERS ? request->count : MOST_BUFFERS;
    return ftruncate(camera, (off_t)2 * MOST_BUFFERS * PLANE_ROOM) ? ENOMEM : 0;
}

static int describe_device(struct v4l2_capability *about) {
    unsigned video = has("planar") ? V4L2_CAP_VIDEO_CAPTURE_MPLANE : V4L2_CAP_VIDEO_CAPTURE;
    unsigned common = V4L2_CAP_STREAMING | V4L2_CAP_EXT_PIX_FORMAT;
    *about = (struct v4l2_capability){
        .card = "Mock \x1b camera",
        .capabilities = common | video | V4L2_CAP_META_CAPTURE | V4L2_CAP_DEVICE_CAPS,
        .device_caps = common | (has("metadata") ? V4L2_CAP_META_CAPTURE : video)};
    return 0;
}

static int answer(unsigned request, void *argument) {
    static unsigned calls;
    if (++calls % 7 == 0)
        return EINTR;
    int refusal = mock_camera_refusal ? mock_camera_refusal(request) : 0;
    if (refusal)
        return refusal;
    if (lasting_error == ENODEV || (lasting_error && request != VIDIOC_STREAMOFF))
        return lasting_error;
    switch (request) {
    case VIDIOC_QUERYCAP:
        return describe_device(argument);
    case VIDIOC_ENUM_FMT:
        return list_format(argument);
    case VIDIOC_G_FMT:
    case VIDIOC_S_FMT:
        return exchange_format(argument, request == VIDIOC_S_FMT);
    case VIDIOC_G_PARM:
    case VIDIOC_S_PARM:
        return exchange_rate(argument, request == VIDIOC_S_PARM);
    case VIDIOC_REQBUFS:
        return request_buffers(argument);
    case VIDIOC_QUERYBUF:
        return describe_buffer(argument, ((struct v4l2_buffer *)argument)->index);
    case VIDIOC_QBUF:
        return queue(argument);
    case VIDIOC_DQBUF:
        return dequeue(argument);
    case VIDIOC_SUBSCRIBE_EVENT:
        is_subscribed = has("input") && *(unsigned *)argument == V4L2_EVENT_SOURCE_CHANGE;
        return is_subscribed ? 0 : EINVAL;
    case VIDIOC_DQEVENT:
        if (!has_event)
            return ENOENT;
        has_event = false;
        return 0;
    case VIDIOC_STREAMON:
    case VIDIOC_STREAMOFF:
        if (*(unsigned *)argument != buffer_type() || !buffer_count)
            return EINVAL;
        is_streaming = request == VIDIOC_STREAMON;
        fputs(is_streaming || mock_camera_refusal ? "" : "mock: stopped\n", stderr);
        return 0;
    default:
        return ENOTTY;
    }
}

__attribute__((destructor)) static void report_mode(void) {
    if (mode_count)
        fprintf(stderr, "mock: left at %s %ux%u %u\n", current.code, current.width, current.height,
                current.rate);
}

EXPORTED int ioctl(int fd, unsigned long request, ...) {
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (_IOC_TYPE(request) != 'V')
        return ((int (*)(int, unsigned long, ...))dlsym(RTLD_NEXT, "ioctl"))(fd, request, argument);
    if (camera < 0)
        read_settings();
    camera = fd;
    errno = answer((unsigned)request, argument);
    return errno ? -1 : 0;
}

EXPORTED int poll(struct pollfd *fds, nfds_t nfds, int timeout) {
    int (*real)(struct pollfd *, nfds_t, int) =
        (int (*)(struct pollfd *, nfds_t, int))dlsym(RTLD_NEXT, "poll");
    struct pollfd *volatile asked = fds; // glibc declares that this is only written
    if (nfds != 1 || asked->fd != camera)
        return real(fds, nfds, timeout);
    errno = mock_camera_refusal ? mock_camera_refusal(0) : 0;
    if (errno)
        return -1;
    if (first_queued(true) < 0 && !lasting_error && *events && *events != '[')
        happen(*events++);
    if (lasting_error || !is_streaming || !queue_length)
        asked->revents = lasting_error == ENODEV ? POLLERR | POLLHUP : POLLERR;
    else
        asked->revents = (short)((first_queued(true) >= 0 ? POLLIN : 0) |
                                 (has_event ? asked->events & POLLPRI : 0));
    // A tenth of the time, so that a test of a silent camera is short.
    return asked->revents ? 1 : real(fds, 0, timeout / 10);
}
