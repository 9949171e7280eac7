// A driver answers a request with the nearest that it has, so each answer is compared with it.
#include "base/numbers.h"
#include "io/camera.h"

#include <errno.h>
#include <math.h>
#include <string.h>

typedef struct format_row {
    uint32_t code;
    const char *name;
    oc_pixel_format pixels;
    int planes; // in separate memory; 0 for JPEG
} format_row;

// In the order of preference: JPEG costs a decoding, and grey loses the colour.
static const format_row rows[] = {
    {V4L2_PIX_FMT_NV12, "NV12", OC_PIXELS_NV12, 1},
    {V4L2_PIX_FMT_NV12M, "NV12", OC_PIXELS_NV12, 2},
    {V4L2_PIX_FMT_YUYV, "YUYV", OC_PIXELS_YUYV, 1},
    {V4L2_PIX_FMT_UYVY, "UYVY", OC_PIXELS_UYVY, 1},
    {V4L2_PIX_FMT_NV21, "NV21", OC_PIXELS_NV21, 1},
    {V4L2_PIX_FMT_NV21M, "NV21", OC_PIXELS_NV21, 2},
    {V4L2_PIX_FMT_YUV420, "I420", OC_PIXELS_I420, 1},
    {V4L2_PIX_FMT_YUV420M, "I420", OC_PIXELS_I420, 3},
    {V4L2_PIX_FMT_RGB24, "RGB", OC_PIXELS_RGB, 1},
    {V4L2_PIX_FMT_BGR24, "BGR", OC_PIXELS_BGR, 1},
    {V4L2_PIX_FMT_MJPEG, "MJPEG", OC_PIXELS_RGB, 0},
    {V4L2_PIX_FMT_JPEG, "MJPEG", OC_PIXELS_RGB, 0},
    {V4L2_PIX_FMT_GREY, "grey", OC_PIXELS_GREY, 1},
};

// Of the rate, so that 30 is met by 29.97.
static const double rate_tolerance = 0.02;

typedef struct negotiation {
    oc_camera *camera;
    const oc_camera_params *params;
    uint32_t width;
    uint32_t height;
    struct v4l2_pix_format_mplane before; // as the camera was found
    double rate_before;
    bool is_offered[OC_COUNT(rows)];
    oc_text offered; // all the formats, by their codes
    oc_text nearest; // the answers that did not fit
} negotiation;

static bool is_multiplanar(const oc_camera *camera) {
    return camera->type == V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE;
}

static void identify(oc_camera *camera) {
    struct v4l2_capability about = {0};
    int problem = oc_ask_camera(camera, VIDIOC_QUERYCAP, &about);
    if (problem == ENOTTY || problem == EINVAL)
        oc_throw(&camera->scope, OC_NO_DEVICE, "it is not a V4L2 device");
    oc_check_camera(camera, problem, "describe itself");
    uint32_t can =
        about.capabilities & V4L2_CAP_DEVICE_CAPS ? about.device_caps : about.capabilities;
    if (!(can & (V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_VIDEO_CAPTURE_MPLANE)) ||
        can & (V4L2_CAP_VIDEO_M2M | V4L2_CAP_VIDEO_M2M_MPLANE) || !(can & V4L2_CAP_STREAMING))
        oc_throw(&camera->scope, OC_NO_DEVICE,
                 "it streams no video; codecs have such nodes, and a camera has one for metadata "
                 "beside its own");
    camera->type = can & V4L2_CAP_VIDEO_CAPTURE ? V4L2_BUF_TYPE_VIDEO_CAPTURE
                                                : V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE;
    memcpy(camera->info.name, about.card, sizeof about.card);
}

static void list_formats(negotiation *job) {
    enum {
        MOST_LISTED = 256
    };
    oc_scope *scope = &job->camera->scope;
    oc_append(scope, &job->offered, "%s", "");
    for (uint32_t index = 0; index < MOST_LISTED; index++) {
        struct v4l2_fmtdesc listed = {.index = index, .type = job->camera->type};
        int problem = oc_ask_camera(job->camera, VIDIOC_ENUM_FMT, &listed);
        if (problem == EINVAL)
            break;
        oc_check_camera(job->camera, problem, "list its formats");
        uint32_t code = listed.pixelformat;
        char letters[] = {(char)code, (char)(code >> 8), (char)(code >> 16), code >> 24 & 127, 0};
        oc_append(scope, &job->offered, "%s%s", index ? ", " : "", letters);
        for (int i = 0; i < OC_COUNT(rows); i++)
            job->is_offered[i] |= rows[i].code == code;
    }
}

// Sets or gets the format, which either kind of device gives in the multi-planar form.
static struct v4l2_pix_format_mplane exchange_format(const negotiation *job, uint32_t code) {
    oc_camera *camera = job->camera;
    struct v4l2_format format;
    memset(&format, 0, sizeof format);
    format.type = camera->type;
    // Both forms begin with these four.
    format.fmt.pix.width = job->width;
    format.fmt.pix.height = job->height;
    format.fmt.pix.pixelformat = code;
    format.fmt.pix.field = V4L2_FIELD_NONE;
    if (!is_multiplanar(camera))
        format.fmt.pix.priv = V4L2_PIX_FMT_PRIV_MAGIC;
    oc_check_camera(camera, oc_ask_camera(camera, code ? VIDIOC_S_FMT : VIDIOC_G_FMT, &format),
                    code ? "set its format" : "give its format");
    if (is_multiplanar(camera))
        return format.fmt.pix_mp;
    const struct v4l2_pix_format *single = &format.fmt.pix;
    bool is_extended = single->priv == V4L2_PIX_FMT_PRIV_MAGIC;
    return (struct v4l2_pix_format_mplane){.width = single->width,
                                           .height = single->height,
                                           .pixelformat = single->pixelformat,
                                           .field = single->field,
                                           .colorspace = single->colorspace,
                                           .plane_fmt = {{.bytesperline = single->bytesperline}},
                                           .num_planes = 1,
                                           .ycbcr_enc = is_extended ? single->ycbcr_enc : 0,
                                           .quantization = is_extended ? single->quantization : 0};
}

// Returns the rate that the camera then has, or 0. Many sensors on boards have no such setting.
static double exchange_rate(oc_camera *camera, double wanted) {
    struct v4l2_streamparm settings;
    memset(&settings, 0, sizeof settings);
    settings.type = camera->type;
    struct v4l2_captureparm *capture = &settings.parm.capture;
    int problem = oc_ask_camera(camera, VIDIOC_G_PARM, &settings);
    if (wanted > 0 && problem != ENOTTY && problem != EINVAL)
        oc_check_camera(camera, problem, "give its rate");
    if (problem)
        return 0;
    if (wanted > 0 && capture->capability & V4L2_CAP_TIMEPERFRAME) {
        capture->timeperframe = (struct v4l2_fract){1000, (uint32_t)(wanted * 1000 + 0.5)};
        oc_check_camera(camera, oc_ask_camera(camera, VIDIOC_S_PARM, &settings), "set its rate");
    }
    struct v4l2_fract period = capture->timeperframe;
    return period.numerator ? (double)period.denominator / period.numerator : 0;
}

static oc_yuv_matrix stated_matrix(oc_camera *camera, const struct v4l2_pix_format_mplane *format) {
    switch (format->ycbcr_enc ? format->ycbcr_enc
                              : V4L2_MAP_YCBCR_ENC_DEFAULT(format->colorspace)) {
    case V4L2_YCBCR_ENC_601:
    case V4L2_YCBCR_ENC_XV601:
    case V4L2_YCBCR_ENC_SYCC:
        return OC_MATRIX_BT601;
    case V4L2_YCBCR_ENC_709:
    case V4L2_YCBCR_ENC_XV709:
        return OC_MATRIX_BT709;
    default:
        oc_throw(&camera->scope, OC_UNSUPPORTED,
                 "its YUV matrix is neither BT.601 nor BT.709; name one of those to use instead");
    }
}

static void describe(const negotiation *job, const format_row *row,
                     const struct v4l2_pix_format_mplane *format) {
    oc_camera *camera = job->camera;
    if (format->field == V4L2_FIELD_SEQ_TB || format->field == V4L2_FIELD_SEQ_BT)
        oc_throw(&camera->scope, OC_UNSUPPORTED, "its frames hold one field after the other");
    if (format->num_planes != oc_max(row->planes, 1) || !format->width || !format->height ||
        (uint64_t)format->width * format->height > OC_MAX_IMAGE_PIXELS)
        oc_throw(&camera->scope, OC_DEVICE_FAILED, "it states %s of %ux%u in %d planes", row->name,
                 format->width, format->height, format->num_planes);
    camera->is_jpeg = row->planes == 0;
    camera->plane_count = format->num_planes;
    for (int i = 0; i < camera->plane_count && !camera->is_jpeg; i++)
        camera->strides[i] = format->plane_fmt[i].bytesperline;
    camera->info.format = row->name;
    oc_image *image = &camera->info.image;
    *image = (oc_image){row->pixels, (int)format->width, (int)format->height,
                        .stride = camera->strides[0]};
    if (oc_pixel_channels(row->pixels) == 3 && !camera->is_jpeg && !job->params->range &&
        format->quantization == V4L2_QUANTIZATION_LIM_RANGE)
        oc_throw(&camera->scope, OC_UNSUPPORTED,
                 "its RGB has limited range; ask for YUV, or name a range to take RGB as it is");
    if (oc_pixel_channels(row->pixels))
        return;
    uint32_t range = format->quantization
                         ? format->quantization
                         : V4L2_MAP_QUANTIZATION_DEFAULT(false, format->colorspace, 0);
    image->matrix = job->params->matrix ? job->params->matrix : stated_matrix(camera, format);
    image->range = job->params->range                      ? job->params->range
                   : range == V4L2_QUANTIZATION_FULL_RANGE ? OC_RANGE_FULL
                                                           : OC_RANGE_LIMITED;
}

static bool try_format(negotiation *job, const format_row *row) {
    const oc_camera_params *params = job->params;
    if (params->format && strcasecmp(params->format, row->name) != 0)
        return false;
    struct v4l2_pix_format_mplane given = exchange_format(job, row->code);
    if (given.pixelformat != row->code)
        return false;
    // Setting a format resets the rate, even if it is the format that was set.
    bool is_unchanged = given.pixelformat == job->before.pixelformat &&
                        given.width == job->before.width && given.height == job->before.height;
    double rate = exchange_rate(job->camera, params->rate);
    if (!params->rate && is_unchanged && rate != job->rate_before)
        rate = exchange_rate(job->camera, job->rate_before);
    job->camera->info.rate = rate;
    if ((!params->width || (given.width == job->width && given.height == job->height)) &&
        (!params->rate || fabs(rate - params->rate) <= rate_tolerance * params->rate)) {
        describe(job, row, &given);
        return true;
    }
    oc_scope *scope = &job->camera->scope;
    const char *answer =
        oc_format(scope, " %ux%u at %s", given.width, given.height,
                  rate ? oc_format(scope, "%.4g frames a second", rate) : "a rate of its own");
    if (!job->nearest.chars || !strstr(job->nearest.chars, answer))
        oc_append(scope, &job->nearest, "%s%s%s", job->nearest.chars ? "; " : "", row->name,
                  answer);
    return false;
}

static void check_params(oc_scope *scope, const oc_camera_params *params) {
    if (params->width < 0 || params->height < 0 || !params->width != !params->height ||
        !(params->rate == 0 || (params->rate >= 0.001 && params->rate <= 1e6)) ||
        (unsigned)params->matrix > OC_MATRIX_BT709 || (unsigned)params->range > OC_RANGE_FULL)
        oc_throw(scope, OC_INVALID, "the size, rate, matrix or range asked for is out of range");
    bool is_known = !params->format;
    for (int i = 0; i < OC_COUNT(rows) && !is_known; i++)
        is_known = !strcasecmp(params->format, rows[i].name);
    if (!is_known)
        oc_throw(scope, OC_INVALID,
                 "a camera's format is YUYV, UYVY, NV12, NV21, I420, RGB, BGR, grey or MJPEG, and "
                 "not %.40s",
                 params->format);
}

void oc_agree_on_format(oc_camera *camera, const oc_camera_params *params) {
    check_params(&camera->scope, params);
    identify(camera);
    negotiation job = {.camera = camera, .params = params};
    list_formats(&job);
    job.before = exchange_format(&job, 0);
    job.rate_before = exchange_rate(camera, 0);
    job.width = params->width ? (uint32_t)params->width : job.before.width;
    job.height = params->width ? (uint32_t)params->height : job.before.height;
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < OC_COUNT(rows); i++)
            if (job.is_offered[i] && (rows[i].code == job.before.pixelformat) == (pass == 0) &&
                try_format(&job, &rows[i]))
                return;
    // A camera keeps its settings for the next program.
    job.width = job.before.width;
    job.height = job.before.height;
    exchange_format(&job, job.before.pixelformat);
    exchange_rate(camera, job.rate_before);
    if (job.nearest.chars)
        oc_throw(&camera->scope, OC_UNSUPPORTED,
                 "it does not have that size and rate; the nearest is %s", job.nearest.chars);
    oc_throw(&camera->scope, OC_UNSUPPORTED, "it does not have %s; its formats are %s",
             params->format ? params->format : "a format that Ocellus reads", job.offered.chars);
}
