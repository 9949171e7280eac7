// The operations of `ocellus image` that sum, filter or count pixels.
#include "image.h"

#include <ocellus/filters.h>

#include <limits.h>
#include <math.h>

static int whole_number(const image_job *job, const char *name, int lowest) {
    return option_integer(job->given, own_option(name), lowest, INT_MAX, 0);
}

static float number(const image_job *job, const char *name) {
    float value = 0;
    option_numbers(job->given, own_option(name), &value, 1);
    return value;
}

static oc_stage integral(image_job *job, oc_stage input) {
    return oc_then_integral(input, &(oc_integral_params){(oc_sum_kind)choice(job, "sum")});
}

const image_operation integral_operation = {
    .name = "integral",
    .summary = "Writes the integral image as .npy, in a type that holds every sum.",
    .options = {{"sum", "values|squares|tilted", "what is summed (values)"}},
    .compose = integral,
};

static const uint8_t *load_element(const char *path, oc_morphology_params *params) {
    const oc_image *image = load_image(path);
    if (image->format != OC_PIXELS_GREY || image->depth != OC_DEPTH_8)
        fail(EXIT_BAD_INPUT, "%s: a structuring element is a grey picture of 8 bits",
             printable(path));
    params->width = image->width;
    params->height = image->height;
    return image->data;
}

static const oc_morphology_params *morphology_options(const image_job *job) {
    oc_morphology_params *params = NEW(oc_morphology_params, 1);
    *params = (oc_morphology_params){3, 3, (oc_element_shape)choice(job, "shape"),
                                     whole_number(job, "iterations", 1), NULL};
    size_option(job->given, "size", &params->width, &params->height);
    const char *path = input_path(job, "element");
    if (path && (is_given(job, "size") || is_given(job, "shape")))
        fail(EXIT_BAD_INPUT, "--element takes the place of --size and --shape");
    params->element = path ? load_element(path, params) : NULL;
    return params;
}

#define MORPHOLOGY(word, what)                                                                     \
    static oc_stage compose_##word(image_job *job, oc_stage input) {                               \
        return oc_then_##word(input, morphology_options(job));                                     \
    }                                                                                              \
    const image_operation word##_operation = {                                                     \
        .name = #word,                                                                             \
        .summary = (what),                                                                         \
        .options = {{"size", "WxH", "of the structuring element (3x3)"},                           \
                    {"shape", "rect|cross|ellipse", "of that element (rect)"},                     \
                    {"element", "FILE", "any element, as a grey picture; black is left out"},      \
                    {"iterations", "N", "how often it is applied (1)"}},                           \
        .compose = compose_##word,                                                                 \
    };
MORPHOLOGY(erode, "Takes the least value around each pixel.")
MORPHOLOGY(dilate, "Takes the greatest value around each pixel.")
MORPHOLOGY(open, "Erodes and then dilates.")
MORPHOLOGY(close, "Dilates and then erodes.")

static oc_stage blur(image_job *job, oc_stage input) {
    float sigmas[2] = {0};
    option_numbers(job->given, own_option("sigma"), sigmas, 2);
    oc_gaussian_params params = {.sigma = sigmas[0], .sigma_y = sigmas[1]};
    option_size(job->given, own_option("size"), &params.width, &params.height);
    return oc_then_gaussian_blur(input, &params);
}

const image_operation blur_operation = {
    .name = "blur",
    .summary = "Blurs with a Gaussian.",
    .options = {{"size", "WxH", "of the window, odd each way (from the sigma)"},
                {"sigma", "S[,SY]", "its standard deviation (from the size)"}},
    .compose = blur,
};

static oc_stage box(image_job *job, oc_stage input) {
    oc_box_blur_params params = {0};
    size_option(job->given, "size", &params.width, &params.height);
    return oc_then_box_blur(input, &params);
}

const image_operation box_operation = {
    .name = "box",
    .summary = "Takes the mean around each pixel.",
    .options = {{"size", "WxH", "of the window"}},
    .compose = box,
};

static oc_stage sobel(image_job *job, oc_stage input) {
    static const int sizes[] = {3, 1, 5, 7, OC_SCHARR};
    return oc_then_sobel(input,
                         &(oc_sobel_params){whole_number(job, "dx", 0), whole_number(job, "dy", 0),
                                            sizes[choice(job, "taps")]});
}

const image_operation sobel_operation = {
    .name = "sobel",
    .summary = "Writes a derivative, as floats.",
    .options = {{"dx", "N", "its order in x (0)"},
                {"dy", "N", "its order in y (0)"},
                {"taps", "3|1|5|7|scharr", "the window's size (3)"}},
    .compose = sobel,
};

static oc_stage threshold(image_job *job, oc_stage input) {
    if (is_given(job, "level") == is_given(job, "method"))
        fail(EXIT_BAD_INPUT, "threshold needs either --level or --method");
    oc_threshold_params params = {
        number(job, "level"), number(job, "value"), (oc_threshold_type)choice(job, "type"),
        (oc_level_method)(option_choice(job->given, own_option("method")) + 1)};
    if (is_given(job, "value") && params.value == 0)
        fail_option(own_option("value"), option_text(job->given, own_option("value")),
                    "a number other than 0");
    return oc_then_threshold(input, &params);
}

const image_operation threshold_operation = {
    .name = "threshold",
    .summary = "Parts the samples above a level from the rest.",
    .options = {{"level", "N", "the level"},
                {"method", "otsu|triangle", "choose the level from the grey picture instead"},
                {"type", "binary|binary-inverted|truncate|to-zero|to-zero-inverted",
                 "what the samples become (binary)"},
                {"value", "N", "for the binary types (white)"}},
    .compose = threshold,
};

static oc_stage histogram(image_job *job, oc_stage input) {
    float range[2] = {0};
    option_id id = own_option("range");
    int count = option_numbers(job->given, id, range, 2);
    if (is_given(job, "range") && (count < 2 || range[0] >= range[1]))
        fail_option(id, option_text(job->given, id), "LOW,HIGH with the lower first");
    return oc_then_histogram(
        input, &(oc_histogram_params){whole_number(job, "bins", 1), range[0], range[1]});
}

const image_operation histogram_operation = {
    .name = "histogram",
    .summary = "Writes each channel's histogram as .npy.",
    .options = {{"bins", "N", "how many (256)"},
                {"range", "LOW,HIGH", "what they cover, without HIGH (0 to 256, 65536 or 1)"}},
    .compose = histogram,
};

static oc_stage equalise(image_job *job, oc_stage input) {
    (void)job;
    return oc_then_equalise(input);
}

const image_operation equalise_operation = {
    .name = "equalise",
    .summary = "Spreads the grey levels evenly.",
    .compose = equalise,
};

static oc_stage clahe(image_job *job, oc_stage input) {
    oc_clahe_params params = {number(job, "clip"), 8, 8};
    if (is_given(job, "clip") && params.clip == 0)
        params.clip = INFINITY;
    size_option(job->given, "tiles", &params.tiles_across, &params.tiles_down);
    return oc_then_clahe(input, &params);
}

const image_operation clahe_operation = {
    .name = "clahe",
    .summary = "Spreads the grey levels tile by tile, with a limit on the contrast.",
    .options = {{"clip", "N", "the limit; 0 for none (40)"},
                {"tiles", "WxH", "how many across and down (8x8)"}},
    .compose = clahe,
};
