// Shrinks a photo to 256x128 on a GPU, and then makes two mistakes that elsewhere corrupt the heap
// or give tiled garbage: RGB declared as RGBA, and width and height swapped.
//
//     resize_photo IN OUT [DEVICE]
#include <ocellus/io.h>
#include <ocellus/vision.h>

#include <stdio.h>

static const oc_resize_params thumbnail = {.width = 256, .height = 128, .filter = OC_LINEAR};

static void try_mistake(oc_device *device, const oc_image *mistaken) {
    oc_error error;
    oc_image *result = oc_image_resize(device, mistaken, &thumbnail, &error);
    printf("%s\n", result ? "this description fits the photo too" : error.message);
    oc_image_destroy(result);
}

static oc_status shrink(oc_device *device, const oc_image *photo, const char *path,
                        oc_error *error) {
    oc_image *small = oc_image_resize(device, photo, &thumbnail, error);
    oc_status status = small ? oc_photo_save(small, path, error) : error->status;
    oc_image_destroy(small);
    if (status != OC_OK)
        return status;

    oc_image with_alpha = *photo;
    with_alpha.format = OC_PIXELS_RGBA;
    with_alpha.stride = 0;
    try_mistake(device, &with_alpha);

    oc_image swapped = *photo;
    swapped.width = photo->height;
    swapped.height = photo->width;
    try_mistake(device, &swapped);
    return OC_OK;
}

int main(int argc, char **argv) {
    if (argc < 3 || argc > 4) {
        fprintf(stderr, "usage: resize_photo IN OUT [DEVICE]\n");
        return 2;
    }
    oc_error error = {0};
    oc_file *file = oc_file_load(argv[1], &error);
    oc_device *device = file ? oc_device_open(&(oc_device_params){.name = argv[3]}, &error) : NULL;
    if (device && !file->photo)
        error = (oc_error){OC_INVALID, "IN is an array, not a photo"};
    bool is_done = device && file->photo && shrink(device, file->photo, argv[2], &error) == OC_OK;
    if (!is_done)
        fprintf(stderr, "%s\n", error.message);
    oc_device_close(device);
    oc_file_destroy(file);
    return !is_done;
}
