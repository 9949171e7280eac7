// The files around a model: photos, NumPy arrays and labels. This is libocellus-io, a library of
// its own, so that the core needs no image decoder.
//
// Errors and ownership are as in ocellus.h. Messages begin with the file's path. Any thread may
// call anything here.
#pragma once

#include <ocellus/cascade.h>
#include <ocellus/ocellus.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    OC_MAX_JPEG_SCANS = 500,
    OC_MAX_TEXT_BYTES = 16 << 20,
};

// ---- Photos and arrays

// Exactly one of the two is set.
typedef struct oc_file {
    // From JPEG, PNG, BMP or PNM: RGB or grey, upright by its EXIF orientation. Alpha, gamma and
    // colour profiles are ignored, and 16-bit samples are narrowed to 8.
    const oc_image *photo;
    // From .npy: row-major and in this machine's byte order, however it was stored.
    const oc_tensor *tensor;
} oc_file;

// The content decides the format, not the name. `path` may be a pipe. A cut file is an error,
// and a photo of more than OC_MAX_IMAGE_PIXELS is refused from its header.
OC_API oc_file *oc_file_load(const char *path, oc_error *error);
// The same, but a photo keeps its alpha and its 16 bits.
OC_API oc_file *oc_file_load_unchanged(const char *path, oc_error *error);
// Keeps no pointer to `data`.
OC_API oc_file *oc_file_load_memory(const void *data, size_t bytes, oc_error *error);
OC_API void oc_file_destroy(oc_file *file);

// Writes tensors[i] to paths[i] as .npy, all or none: after a failure every path holds what it
// held before.
OC_API oc_status oc_npy_save(const oc_tensor *tensors, const char *const *paths, int count,
                             oc_error *error);

// As PNG, JPEG, BMP or PNM, by the name's ending, which the first call checks. PNG and PNM hold 16
// bits, and PNG and BMP hold RGBA. After a failure the path holds what it held before.
OC_API bool oc_photo_can_save(const char *path);
OC_API oc_status oc_photo_save(const oc_image *photo, const char *path, oc_error *error);

// ---- Labels

typedef struct oc_labels {
    int count;
    const char *const *names;
} oc_labels;

// UTF-8 text whose line N names class N - 1. A byte order mark, any kind of line end, spaces around
// a name and blank lines at the end are dropped. A blank line elsewhere is a class with no name.
OC_API oc_labels *oc_labels_load(const char *path, oc_error *error);
OC_API oc_labels *oc_labels_parse(const char *text, oc_error *error);
OC_API void oc_labels_destroy(oc_labels *labels);

// ---- Cascades

// A Haar or LBP cascade from OpenCV's XML, in the format of traincascade or of haartraining.
OC_API oc_cascade *oc_cascade_load(const char *path, oc_error *error);
OC_API void oc_cascade_destroy(oc_cascade *cascade);

// ---- Text

// A whole file, to be freed with free().
OC_API char *oc_text_load(const char *path, oc_error *error);
// After a failure the path holds what it held before.
OC_API oc_status oc_bytes_save(const void *data, size_t bytes, const char *path, oc_error *error);

// The length in bytes of the UTF-8 character at the start of a string, whose code point goes to
// `code`; 0 if the bytes there are not UTF-8. A model's names may hold any bytes.
OC_API int oc_utf8_decode(const char *text, uint32_t *code);

#ifdef __cplusplus
}
#endif
