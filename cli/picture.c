#include "picture.h"

#include "save.h"
#include "tensors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// An output with the proportions of the photo's input.
typedef struct pixel_map {
    oc_tensor tensor;
    int width; // 0 if there is none
    int height;
    int channels;
    bool is_planar;
} pixel_map;

// A byte is value x gain + offset.
typedef struct levels {
    double gain[3];
    double offset[3];
    const char *text;
} levels;

static int photo_input(const model *loaded, const oc_plan *plan) {
    for (int i = 0; i < loaded->input_count; i++)
        if (oc_plan_photo(plan, i))
            return i;
    fail(EXIT_BAD_INPUT, "--draw needs a photo as the input");
}

static bool has_proportions(const oc_photo_frame *frame, const int64_t *sizes) {
    int64_t off = llabs(sizes[0] * frame->width - sizes[1] * frame->height);
    return sizes[0] > 1 && sizes[1] > 1 && (off < frame->width || off < frame->height);
}

static pixel_map find_pixel_map(const oc_plan *plan, int input) {
    const oc_photo_frame *frame = oc_plan_photo_frame(plan, input);
    const oc_tensor *taken = oc_plan_input(plan, input);
    bool takes_planes = taken->shape[taken->rank - 1] == frame->width;
    const oc_tensor *output;
    for (int i = 0; (output = oc_plan_output(plan, i)); i++) {
        int64_t sizes[3] = {1, 1, 1};
        for (int axis = 0; axis < 3 && axis < output->rank; axis++)
            sizes[2 - axis] = output->shape[output->rank - 1 - axis];
        if (sizes[0] * sizes[1] * sizes[2] != oc_tensor_count(output) || !oc_tensor_count(output))
            continue;
        bool is_interleaved = has_proportions(frame, sizes);
        if (has_proportions(frame, sizes + 1) && (takes_planes || !is_interleaved))
            return (pixel_map){*output, (int)sizes[2], (int)sizes[1], (int)sizes[0], true};
        if (is_interleaved)
            return (pixel_map){*output, (int)sizes[1], (int)sizes[0], (int)sizes[2], false};
    }
    return (pixel_map){0};
}

void check_drawing(const model *loaded, const oc_plan *plan, bool has_objects) {
    const char *path = option_text(loaded->given, OPTION_DRAW);
    if (!path)
        return;
    if (!oc_photo_can_save(path))
        fail_option(OPTION_DRAW, path, "a name that ends in .png, .jpg, .bmp or .pnm");
    refuse_overwriting(loaded, path);
    int input = photo_input(loaded, plan);
    if (!has_objects && !find_pixel_map(plan, input).width)
        fail(EXIT_BAD_INPUT, "there is nothing to draw: no output is a mask or an image, and their "
                             "shapes tell no layout of boxes\n--boxes names a layout");
}

// Class 0 is black. The golden angle keeps the hues of neighbouring classes apart.
static void class_colour(int64_t index, uint8_t rgb[3]) {
    for (int channel = 0; channel < 3; channel++) {
        double wave = cos((double)(index - 1) * 2.39996 - channel * 2 * M_PI / 3);
        rgb[channel] = index > 0 ? (uint8_t)fmin(fmax(128 + 255 * wave, 0), 255) : 0;
    }
}

static uint8_t *begin_picture(oc_image *picture, bool is_grey, int width, int height) {
    size_t stride = (size_t)width * (is_grey ? 1 : 3);
    uint8_t *pixels = allocate(stride, height);
    *picture = (oc_image){.format = is_grey ? OC_PIXELS_GREY : OC_PIXELS_RGB,
                          .width = width,
                          .height = height,
                          .stride = stride,
                          .data = pixels,
                          .bytes = stride * height};
    return pixels;
}

oc_image draw_objects(const oc_image *photo, const oc_objects *objects) {
    oc_image picture;
    uint8_t *pixels = begin_picture(&picture, false, photo->width, photo->height);
    const uint8_t *source = photo->data;
    for (size_t i = 0; i < picture.bytes; i++)
        pixels[i] = source[photo->format == OC_PIXELS_GREY ? i / 3 : i];
    int thickness = 2 + (photo->width + photo->height) / 1000;
    for (int i = objects->count - 1; i >= 0; i--) {
        oc_box box = objects->items[i].box;
        uint8_t colour[3];
        class_colour(objects->items[i].index + 1, colour);
        int left = (int)lroundf(box.x);
        int top = (int)lroundf(box.y);
        int right = (int)fminf(roundf(box.x + box.width), (float)photo->width);
        int bottom = (int)fminf(roundf(box.y + box.height), (float)photo->height);
        for (int y = top; y < bottom; y++) {
            bool is_side = y >= top + thickness && y < bottom - thickness;
            for (int x = left; x < right; x++) {
                if (is_side && x == left + thickness && x < right - thickness)
                    x = right - thickness;
                memcpy(pixels + y * picture.stride + 3 * (size_t)x, colour, 3);
            }
        }
    }
    return picture;
}

static double value_at(const pixel_map *map, int64_t pixel, int channel) {
    return oc_tensor_element(&map->tensor, map->is_planar
                                               ? (int64_t)channel * map->width * map->height + pixel
                                               : pixel * map->channels + channel);
}

static levels spread_over(double lowest, double highest) {
    double gain = highest > lowest ? 255 / (highest - lowest) : 0;
    double offset = -lowest * gain;
    return (levels){
        {gain, gain, gain}, {offset, offset, offset}, formatted("from %g to %g", lowest, highest)};
}

// Probabilities, else the photo's own units, else bytes, else whatever range the values have.
static levels choose_levels(const pixel_map *map, const oc_photo_params *photo,
                            bool is_like_input) {
    if (map->tensor.type == OC_UINT8)
        return spread_over(0, 255);
    double lowest = INFINITY;
    double highest = -INFINITY;
    double mean = 0;
    int64_t count = oc_tensor_count(&map->tensor);
    for (int64_t i = 0; i < count; i++) {
        double value = oc_tensor_element(&map->tensor, i);
        if (!isfinite(value))
            continue;
        lowest = fmin(lowest, value);
        highest = fmax(highest, value);
        mean += value / (double)count;
    }
    if (lowest >= 0 && highest <= 1)
        return spread_over(0, 1);
    double mean_pixel = mean * photo->std[0] + photo->mean[0];
    if (is_like_input && mean_pixel >= 0 && mean_pixel <= 255)
        return (levels){{photo->std[0], photo->std[1], photo->std[2]},
                        {photo->mean[0], photo->mean[1], photo->mean[2]},
                        "in the input's units"};
    return is_like_input && mean >= 0 && mean <= 255 ? spread_over(0, 255)
                                                     : spread_over(lowest, highest);
}

static bool holds_classes(const pixel_map *map) {
    if (map->channels == 1)
        return !is_float(map->tensor.type) && oc_type_size(map->tensor.type) > 1;
    bool sums_to_one = true;
    int64_t pixels = (int64_t)map->width * map->height;
    for (int64_t i = 0; map->channels == 3 && sums_to_one && i < pixels; i++)
        sums_to_one =
            fabs(value_at(map, i, 0) + value_at(map, i, 1) + value_at(map, i, 2) - 1) < 0.02;
    return sums_to_one;
}

static const char *paint_classes(const pixel_map *map, oc_image *picture) {
    uint8_t *pixels = begin_picture(picture, false, map->width, map->height);
    for (int64_t i = 0; i < (int64_t)map->width * map->height; i++) {
        int best = 0;
        for (int channel = 1; channel < map->channels; channel++)
            best = value_at(map, i, channel) > value_at(map, i, best) ? channel : best;
        double index = map->channels > 1 ? best : fmin(fmax(value_at(map, i, 0), 0), INT32_MAX);
        class_colour((int64_t)index, pixels + 3 * i);
    }
    return "a colour for each class";
}

static const char *paint_levels(const pixel_map *map, const oc_plan *plan, int input,
                                oc_image *picture) {
    const oc_photo_params *photo = oc_plan_photo(plan, input);
    levels chosen =
        choose_levels(map, photo, map->channels >= oc_plan_photo_frame(plan, input)->channels);
    uint8_t *pixels = begin_picture(picture, map->channels == 1, map->width, map->height);
    if (map->channels == 3 && photo->model_order == OC_ORDER_BGR)
        picture->format = OC_PIXELS_BGR;
    for (int64_t i = 0; i < (int64_t)map->width * map->height; i++) {
        for (int channel = 0; channel < map->channels; channel++) {
            double level =
                value_at(map, i, channel) * chosen.gain[channel] + chosen.offset[channel];
            *pixels++ = (uint8_t)lrint(fmin(fmax(level, 0), 255));
        }
    }
    return formatted("levels %s", chosen.text);
}

// Narrows `size` to the part that shows the photo, and returns where that begins.
static size_t cut_axis(int *size, float start, float covered, int length) {
    double scale = *size / (double)covered;
    long first = (long)fmin(round(fmax(-start, 0) * scale), *size - 1);
    *size = (int)fmax(fmin(round((length - (double)start) * scale), *size) - (double)first, 1);
    return first;
}

static void cut_letterbox(oc_image *picture, const oc_photo_params *photo, oc_box covered) {
    size_t pixel_bytes = picture->stride / picture->width;
    size_t skipped =
        cut_axis(&picture->width, covered.x, covered.width, photo->width) * pixel_bytes +
        cut_axis(&picture->height, covered.y, covered.height, photo->height) * picture->stride;
    picture->data = (const uint8_t *)picture->data + skipped;
    picture->bytes -= skipped;
}

const char *draw_picture(const model *loaded, const oc_plan *plan, const oc_objects *objects) {
    const char *path = option_text(loaded->given, OPTION_DRAW);
    if (!path)
        return NULL;
    int input = photo_input(loaded, plan);
    oc_image picture;
    const char *shown = "the photo with its objects";
    if (objects) {
        picture = draw_objects(loaded->inputs[input].file->photo, objects);
    } else {
        check_drawing(loaded, plan, false); // a size may have depended on the data
        pixel_map map = find_pixel_map(plan, input);
        map.tensor = dequantised(&map.tensor);
        bool as_classes = loaded->given->options & OPTION(CLASSES) || holds_classes(&map);
        shown = formatted("%s, %s", map.tensor.name,
                          as_classes ? paint_classes(&map, &picture)
                                     : paint_levels(&map, plan, input, &picture));
        cut_letterbox(&picture, oc_plan_photo(plan, input),
                      oc_plan_photo_frame(plan, input)->covered);
    }
    oc_error error;
    check(oc_photo_save(&picture, path, &error), &error);
    return shown;
}
