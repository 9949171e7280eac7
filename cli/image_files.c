// Images to and from files. An array is height x width, or height x width x channels in RGB order.
#include "image.h"
#include "tensors.h"

#include <limits.h>
#include <string.h>

static const oc_type depth_types[] = {
    [OC_DEPTH_8] = OC_UINT8, [OC_DEPTH_16] = OC_UINT16, [OC_DEPTH_FLOAT] = OC_FLOAT32};

static const oc_image *array_as_image(const oc_tensor *array, const char *path) {
    static const oc_pixel_format formats[] = {OC_PIXELS_GREY, OC_PIXELS_GREY_ALPHA, OC_PIXELS_RGB,
                                              OC_PIXELS_RGBA};
    int64_t channels = array->rank == 1 || array->rank == 2 ? 1
                       : array->rank == 3                   ? array->shape[2]
                                                            : 0;
    int depth = 0;
    while (depth < COUNT(depth_types) && depth_types[depth] != array->type)
        depth++;
    if (channels < 1 || channels > 4 || depth == COUNT(depth_types) || array->shape[0] > INT_MAX ||
        (array->rank > 1 && array->shape[1] > INT_MAX))
        fail(EXIT_BAD_INPUT,
             "%s holds %s of %s; an image is height x width, or height x width x 1 to 4 channels, "
             "of uint8, uint16 or float32",
             printable(path), shape_text(array), oc_type_name(array->type));
    oc_image *image = NEW(oc_image, 1);
    *image = (oc_image){.format = formats[channels - 1],
                        .width = array->rank == 1 ? 1 : (int)array->shape[1],
                        .height = (int)array->shape[0],
                        .data = array->data,
                        .bytes = array->bytes,
                        .depth = (oc_depth)depth};
    return image;
}

const oc_image *load_image(const char *path) {
    oc_error error;
    const oc_file *file = keep_file(oc_file_load_unchanged(path, &error), &error);
    return file->photo ? file->photo : array_as_image(file->tensor, path);
}

static bool names_array(const char *path) {
    const char *ending = strrchr(path, '.');
    return ending && !strcasecmp(ending, ".npy");
}

void check_image_name(const char *path) {
    if (!names_array(path) && !oc_photo_can_save(path))
        fail(EXIT_BAD_INPUT, "%s: the name must end in .png, .jpg, .bmp, .pgm, .ppm, .pnm or .npy",
             printable(path));
}

void save_array(const oc_tensor *array, const char *path) {
    oc_error error;
    if (!names_array(path))
        fail(EXIT_BAD_INPUT, "%s: the result is %s of %s, which only a .npy file can hold",
             printable(path), shape_text(array), oc_type_name(array->type));
    check(oc_npy_save(array, &path, 1, &error), &error);
}

// YUV has the shapes that OpenCV gives it, or none if a size is odd.
static oc_tensor image_as_array(const oc_image *image) {
    int channels = image->format >= OC_PIXELS_YUYV ? 2 : oc_pixel_channels(image->format);
    oc_tensor array = {
        .type = depth_types[image->depth],
        .rank = channels > 1 ? 3 : 2,
        .shape = {channels ? image->height : image->height / 2 * 3, image->width, channels},
        .data = image->data,
        .bytes = image->bytes};
    if (oc_tensor_count(&array) * oc_type_size(array.type) != image->bytes) {
        array.rank = 1;
        array.shape[0] = (int64_t)image->bytes;
    }
    return array;
}

void save_image(const oc_image *image, const char *path) {
    oc_error error;
    oc_tensor array = image_as_array(image);
    if (names_array(path))
        save_array(&array, path);
    else
        check(oc_photo_save(image, path, &error), &error);
}
