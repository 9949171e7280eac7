#include "frames.h"

#include "output.h"

#include <ocellus/io.h>

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CAMERA_PATIENCE_SECONDS = 10
};

struct frame_source {
    frame_news (*next)(frame_source *source, int milliseconds, frame *next, oc_error *error);
    const char *path;
    int64_t position; // of the next photo or raw frame

    oc_camera *camera;
    int waited; // for its next frame, in milliseconds

    oc_image raw;
    size_t filled; // of the next raw frame
    double rate;

    struct dirent **entries;
    int entry_count;
    char *file;
    oc_file *photo;
    oc_error problem;
};

// The second name is ffmpeg's.
static const struct {
    const char *names[2];
    oc_pixel_format format;
} pixel_formats[] = {
    {{"rgb", "rgb24"}, OC_PIXELS_RGB},     {{"bgr", "bgr24"}, OC_PIXELS_BGR},
    {{"rgba", "rgb0"}, OC_PIXELS_RGBA},    {{"bgra", "bgr0"}, OC_PIXELS_BGRA},
    {{"grey", "gray"}, OC_PIXELS_GREY},    {{"nv12", "nv12"}, OC_PIXELS_NV12},
    {{"nv21", "nv21"}, OC_PIXELS_NV21},    {{"i420", "yuv420p"}, OC_PIXELS_I420},
    {{"yuyv", "yuyv422"}, OC_PIXELS_YUYV}, {{"uyvy", "uyvy422"}, OC_PIXELS_UYVY},
};

// -1 if the name is none of those.
static int find_format(const char *name) {
    for (int i = 0; name && i < COUNT(pixel_formats); i++)
        if (!strcasecmp(name, pixel_formats[i].names[0]) ||
            !strcasecmp(name, pixel_formats[i].names[1]))
            return (int)pixel_formats[i].format;
    return -1;
}

static oc_camera_params frame_options(const arguments *given) {
    oc_camera_params params = {.format = option_text(given, OPTION_FRAME_FORMAT)};
    option_size(given, OPTION_FRAME_SIZE, &params.width, &params.height);
    float rate = 0;
    if (option_numbers(given, OPTION_FRAME_RATE, &rate, 1) && rate <= 0)
        fail_option(OPTION_FRAME_RATE, option_text(given, OPTION_FRAME_RATE), "a number above 0");
    params.rate = rate;
    int yuv = option_choice(given, OPTION_YUV);
    if (yuv >= 0) {
        params.matrix = yuv % 2 ? OC_MATRIX_BT709 : OC_MATRIX_BT601;
        params.range = yuv / 2 ? OC_RANGE_FULL : OC_RANGE_LIMITED;
    }
    return params;
}

// ---- A camera

static frame_news next_from_camera(frame_source *source, int milliseconds, frame *next,
                                   oc_error *error) {
    const oc_frame *shot;
    if (oc_camera_read(source->camera, milliseconds, &shot, error) != OC_OK)
        return FRAMES_FAILED;
    source->waited = shot ? 0 : source->waited + milliseconds;
    if (shot) {
        *next = (frame){.shot = *shot};
        return FRAME_READY;
    }
    double rate = oc_camera_describe(source->camera)->rate;
    double patience = fmax(CAMERA_PATIENCE_SECONDS, rate > 0 ? 3 / rate : 0);
    if (source->waited < 1000 * patience)
        return FRAME_NOT_YET;
    error->status = OC_DEVICE_FAILED;
    snprintf(error->message, sizeof error->message, "%s: the camera has given no frame for %.0f s",
             source->path, patience);
    return FRAMES_FAILED;
}

static void open_camera(frame_source *source, oc_camera_params params) {
    int format = find_format(params.format);
    params.format = format < 0 ? params.format : oc_pixel_format_name(format);
    oc_error error;
    source->next = next_from_camera;
    source->camera = oc_camera_open(source->path, &params, &error);
    if (!source->camera)
        fail_with(&error);
    const oc_camera_info *info = oc_camera_describe(source->camera);
    const oc_image *image = &info->image;
    warn_user(formatted("%s: %dx%d %s%s%s%s", info->name, image->width, image->height, info->format,
                        !image->matrix                     ? ""
                        : image->matrix == OC_MATRIX_BT601 ? ", BT.601"
                                                           : ", BT.709",
                        !image->range                   ? ""
                        : image->range == OC_RANGE_FULL ? " full range"
                                                        : " limited range",
                        info->rate ? formatted(", %.4g frames a second", info->rate) : ""));
}

// ---- Standard input. Its writer waits for us, so nothing is dropped.

static frame_news fail_reading(oc_error *error, const char *problem) {
    error->status = OC_INVALID;
    snprintf(error->message, sizeof error->message, "standard input %s", problem);
    return FRAMES_FAILED;
}

static frame_news next_raw(frame_source *source, int milliseconds, frame *next, oc_error *error) {
    static const char y4m[] = "YUV4MPEG2 ";
    char *pixels = (char *)source->raw.data;
    size_t bytes = source->raw.bytes;
    while (source->filled < bytes) {
        if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, milliseconds) <= 0)
            return FRAME_NOT_YET;
        ssize_t got = read(STDIN_FILENO, pixels + source->filled, bytes - source->filled);
        if (got < 0)
            return errno == EAGAIN
                       ? FRAME_NOT_YET
                       : fail_reading(error, formatted("cannot be read: %s", strerror(errno)));
        if (got == 0 && source->filled == 0)
            return source->position ? FRAMES_ENDED : fail_reading(error, "is empty");
        if (got == 0)
            return fail_reading(error, formatted("ends after %zu of a frame's %zu bytes; are "
                                                 "--frame-size and --frame-format right?",
                                                 source->filled, bytes));
        source->filled += got;
    }
    if (source->position == 0 && bytes >= strlen(y4m) && !memcmp(pixels, y4m, strlen(y4m)))
        return fail_reading(error, "is Y4M, not raw frames; give ffmpeg -f rawvideo");
    source->filled = 0;
    double seconds = source->rate ? (double)source->position / source->rate : NAN;
    source->position++;
    *next = (frame){.shot = {.image = source->raw, .seconds = seconds}};
    return FRAME_READY;
}

static size_t raw_bytes(const oc_image *image) {
    size_t pixels = (size_t)image->width * image->height;
    size_t pairs = (size_t)(image->width + 1) / 2;
    if (image->format == OC_PIXELS_YUYV || image->format == OC_PIXELS_UYVY)
        return 4 * pairs * image->height;
    int channels = oc_pixel_channels(image->format);
    return channels ? pixels * channels : pixels + 2 * pairs * ((image->height + 1) / 2);
}

static void open_raw(frame_source *source, oc_camera_params params) {
    int format = find_format(params.format);
    if (!params.width || format < 0)
        fail(EXIT_BAD_INPUT,
             "raw frames need --frame-size WxH, and a --frame-format of rgb24, bgr24, rgba, bgra, "
             "gray, nv12, nv21, yuv420p, yuyv422 or uyvy422");
    if (!oc_pixel_channels(format) && !params.matrix)
        fail(EXIT_BAD_INPUT, "raw YUV needs --yuv: usually bt709 for HD video, bt601 for smaller, "
                             "and bt601-full from JPEG");
    if ((int64_t)params.width * params.height > OC_MAX_IMAGE_PIXELS)
        fail(EXIT_UNSUPPORTED, "a frame has at most %d pixels", OC_MAX_IMAGE_PIXELS);
    if (isatty(STDIN_FILENO))
        fail(EXIT_BAD_INPUT, "standard input is a terminal; pipe the frames in");
    source->next = next_raw;
    source->rate = params.rate;
    source->raw = (oc_image){format, params.width, params.height, .matrix = params.matrix,
                             .range = params.range};
    source->raw.bytes = raw_bytes(&source->raw);
    source->raw.data = allocate(source->raw.bytes, 1);
}

// ---- A folder

static frame_news next_photo(frame_source *source, int milliseconds, frame *next, oc_error *error) {
    (void)milliseconds;
    (void)error;
    if (source->position == source->entry_count)
        return FRAMES_ENDED;
    const char *name = source->entries[source->position++]->d_name;
    bool has_slash = source->path[strlen(source->path) - 1] == '/';
    sprintf(source->file, "%s%s%s", source->path, has_slash ? "" : "/", name);
    oc_file_destroy(source->photo);
    source->photo = oc_file_load(source->file, &source->problem);
    *next = (frame){.shot.seconds = NAN, .file = source->file};
    if (source->photo && source->photo->photo)
        next->shot.image = *source->photo->photo;
    else
        next->problem = source->photo ? "it is an array, not a photo" : source->problem.message;
    return FRAME_READY;
}

// macOS leaves a hidden ._NAME.jpg beside each photo.
static int is_photo(const struct dirent *entry) {
    return entry->d_name[0] != '.' && entry->d_type != DT_DIR && oc_photo_can_save(entry->d_name);
}

static void open_folder(frame_source *source) {
    int count = scandir(source->path, &source->entries, is_photo, versionsort);
    if (count < 0)
        fail(EXIT_BAD_INPUT, "%s: cannot be read: %s", source->path, strerror(errno));
    source->entry_count = count;
    if (count == 0)
        fail(EXIT_BAD_INPUT, "%s: the folder has no JPEG, PNG, BMP or PNM file", source->path);
    source->next = next_photo;
    source->file = allocate(strlen(source->path) + 1 + sizeof source->entries[0]->d_name, 1);
}

static void close_source(void *resource) {
    frame_source *source = resource;
    oc_camera_close(source->camera);
    oc_file_destroy(source->photo);
    for (int i = 0; i < source->entry_count; i++)
        free(source->entries[i]);
    free(source->entries);
}

bool names_frames(const char *path) {
    struct stat about;
    return !strcmp(path, "-") || (stat(path, &about) == 0 && S_ISDIR(about.st_mode));
}

void refuse_stream_options(const arguments *given) {
    if (given->options & STREAM_OPTIONS)
        fail(EXIT_BAD_INPUT, "--frames, --yuv and the --frame- options need a stream: --camera "
                             "DEVICE, - for raw frames on standard input, or a folder");
}

frame_source *open_frames(const arguments *given, const char *path) {
    frame_source *source = NEW(frame_source, 1);
    source->path = path;
    at_finish(close_source, source);
    if (given->options & OPTION(CAMERA))
        open_camera(source, frame_options(given));
    else if (!strcmp(path, "-"))
        open_raw(source, frame_options(given));
    else if (given->options & STREAM_OPTIONS & ~OPTION(FRAMES))
        fail(EXIT_BAD_INPUT, "photos in a folder have their own size and format, and no rate");
    else
        open_folder(source);
    return source;
}

frame_news next_frame(frame_source *source, int milliseconds, frame *next, oc_error *error) {
    return source->next(source, milliseconds, next, error);
}
