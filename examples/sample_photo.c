// Shrinks a photo to 256x128 with a kernel of its own, shrink.kernel.c, and a normalised, linear
// sampler. The photo carries its format and size, so the kernel cannot mistake either.
//
//     sample_photo IN OUT [DEVICE]
#include <ocellus/io.h>
#include <ocellus/kernel.h>

#include <stdio.h>

extern const oc_user_kernel shrink; // from ocellus_add_user_kernel in CMakeLists.txt

int main(int argc, char **argv) {
    if (argc < 3 || argc > 4) {
        fprintf(stderr, "usage: sample_photo IN OUT [DEVICE]\n");
        return 2;
    }
    oc_error error = {OC_INVALID, "IN is an array, not a photo"};
    oc_file *file = oc_file_load(argv[1], &error);
    const oc_image *photo = file ? file->photo : NULL;
    oc_device *device = photo ? oc_device_open(&(oc_device_params){.name = argv[3]}, &error) : NULL;
    oc_image *small = NULL;
    if (device) {
        oc_image wanted = {.format = photo->format, .width = 256, .height = 128};
        small = oc_kernel_make_image(device, &shrink, photo, 1,
                                     &(oc_kernel_params){.image = &wanted}, &error);
    }
    bool is_done = small && oc_photo_save(small, argv[2], &error) == OC_OK;
    if (!is_done)
        fprintf(stderr, "%s\n", error.message);
    oc_image_destroy(small);
    oc_device_close(device);
    oc_file_destroy(file);
    return !is_done;
}
