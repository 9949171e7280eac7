#include "photo.h"

#include <math.h>
#include <string.h>

const char normalisation_choices[] =
    "Say what the model was trained on:\n"
    "--normalize imagenet   ImageNet's mean and standard deviation\n"
    "--normalize unit       0..1\n"
    "--normalize signed     -1..1\n"
    "--normalize none       0..255\n"
    "--mean A,B,C with --std A,B,C or --scale S, in 0..255 units";

// In the order of the options' choices; the library's enumerations have their default before them.
static const char *const fit_names[] = {"stretch", "crop", "letterbox"};
static const char *const order_names[] = {"rgb", "bgr"};
static const struct {
    float mean[3]; // red, green, blue
    float std[3];
} presets[] = {
    {{123.675F, 116.28F, 103.53F}, {58.395F, 57.12F, 57.375F}},
    {{0, 0, 0}, {255, 255, 255}},
    {{127.5F, 127.5F, 127.5F}, {127.5F, 127.5F, 127.5F}},
    {{0, 0, 0}, {1, 1, 1}},
};

static const char *channels_text(const float channels[3], float factor) {
    return formatted("%g,%g,%g", channels[0] * factor, channels[1] * factor, channels[2] * factor);
}

static float largest_size(const float channels[3]) {
    return fmaxf(fabsf(channels[0]), fmaxf(fabsf(channels[1]), fabsf(channels[2])));
}

static void read_mean_and_std(const arguments *given, oc_photo_params *photo) {
    bool scaled = given->options & OPTION(SCALE);
    if (scaled == !!(given->options & OPTION(STD)))
        fail(EXIT_BAD_INPUT, scaled ? "give --std or --scale, not both"
                                    : "--mean needs --std or --scale; --std 1 only subtracts");
    option_id spread = scaled ? OPTION_SCALE : OPTION_STD;
    option_channels(given, OPTION_MEAN, photo->mean);
    option_channels(given, spread, photo->std);
    for (int channel = 0; channel < 3; channel++) {
        if (!isnormal(photo->std[channel]) || photo->std[channel] < 0)
            fail_option(spread, option_text(given, spread), "numbers above 0");
        if (scaled)
            photo->std[channel] = 1 / photo->std[channel];
    }

    float mean = largest_size(photo->mean);
    bool small_mean = mean > 0 && mean < 1;
    float std = largest_size(photo->std);
    if (small_mean || std < 1)
        fail(EXIT_BAD_INPUT,
             "these values look meant for pixels in 0..1, but --mean, --std and --scale work on "
             "0..255\nIn those units they are --mean %s --std %s",
             channels_text(photo->mean, small_mean ? 255 : 1),
             channels_text(photo->std, std <= 1 ? 255 : 1));
}

static bool model_takes_bgr(const oc_photo_params *photo, const oc_graph *graph) {
    const char *stored = oc_graph_metadata(graph, "channel_order");
    if (photo->model_order == OC_ORDER_DEFAULT && stored)
        return !strcasecmp(stored, "bgr");
    return photo->model_order == OC_ORDER_BGR;
}

oc_photo_params photo_options(const arguments *given, const oc_graph *graph) {
    oc_photo_params photo = {
        .fit = OC_FIT_STRETCH + option_choice(given, OPTION_FIT),
        .model_order = OC_ORDER_RGB + option_choice(given, OPTION_MODEL_ORDER),
    };
    if (option_numbers(given, OPTION_PAD, &photo.pad, 1) && (photo.pad < 0 || photo.pad > 255))
        fail_option(OPTION_PAD, option_text(given, OPTION_PAD), "a grey level from 0 to 255");

    int preset = option_choice(given, OPTION_NORMALIZE);
    if (given->options & (OPTION(MEAN) | OPTION(STD) | OPTION(SCALE))) {
        if (preset >= 0)
            fail(EXIT_BAD_INPUT, "give --normalize or --mean with --std or --scale, not both");
        read_mean_and_std(given, &photo);
    } else if (preset >= 0) {
        bool reversed = model_takes_bgr(&photo, graph);
        for (int channel = 0; channel < 3; channel++) {
            photo.mean[channel] = presets[preset].mean[reversed ? 2 - channel : channel];
            photo.std[channel] = presets[preset].std[reversed ? 2 - channel : channel];
        }
    }
    return photo;
}

const char *photo_text(const oc_photo_params *applied) {
    return formatted("%dx%d, %s%s, %s, mean %s, std %s", applied->width, applied->height,
                     fit_names[applied->fit - OC_FIT_STRETCH],
                     applied->fit == OC_FIT_LETTERBOX ? formatted(" on %g", applied->pad) : "",
                     order_names[applied->model_order - OC_ORDER_RGB],
                     channels_text(applied->mean, 1), channels_text(applied->std, 1));
}

void add_photo(cJSON *input, const oc_photo_params *applied) {
    cJSON *photo = cJSON_AddObjectToObject(input, "photo");
    cJSON_AddNumberToObject(photo, "width", applied->width);
    cJSON_AddNumberToObject(photo, "height", applied->height);
    add_text(photo, "fit", fit_names[applied->fit - OC_FIT_STRETCH]);
    add_measure(photo, "pad", applied->pad);
    add_text(photo, "model_order", order_names[applied->model_order - OC_ORDER_RGB]);
    cJSON_AddRawToObject(photo, "mean", formatted("[%s]", channels_text(applied->mean, 1)));
    cJSON_AddRawToObject(photo, "std", formatted("[%s]", channels_text(applied->std, 1)));
}
