// Integral images, morphology, blurs, thresholds and histograms: stages and single calls as in
// vision.h. They take 8-bit, 16-bit and float images of 1 to 4 channels unless they say otherwise.
//
// Threads. As in vision.h.
#pragma once

#include <ocellus/vision.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    OC_MAX_WINDOW = 1023, // pixels each way
    OC_MAX_ITERATIONS = 256
};

// ---- Integral image

typedef enum oc_sum_kind {
    OC_SUM_OF_VALUES, // of the pixels above and left of (x, y)
    OC_SUM_OF_SQUARES,
    OC_SUM_TILTED, // of those in the triangle that widens upwards from pixel (x - 1, y - 1)
} oc_sum_kind;

typedef struct oc_integral_params {
    oc_sum_kind kind;
} oc_integral_params;

// [height + 1, width + 1], and then the channels if there are several. Sums of integers are exact:
// uint32 if those of a white image of that size fit, and otherwise uint64. Floats give float32.
OC_API oc_stage oc_then_integral(oc_stage image, const oc_integral_params *params);
OC_API oc_tensor *oc_image_integral(oc_device *device, const oc_image *image,
                                    const oc_integral_params *params, oc_error *error);

// ---- Morphology. Pixels outside the image do not count.

typedef enum oc_element_shape {
    OC_ELEMENT_RECTANGLE,
    OC_ELEMENT_CROSS,
    OC_ELEMENT_ELLIPSE,
} oc_element_shape;

// The element's anchor is (width / 2, height / 2).
typedef struct oc_morphology_params {
    int width; // default: 3x3
    int height;
    oc_element_shape shape;
    int iterations;         // default: 1
    const uint8_t *element; // in place of `shape`: row after row, with 0 for what is left out
} oc_morphology_params;

OC_API oc_stage oc_then_erode(oc_stage image, const oc_morphology_params *params);
OC_API oc_image *oc_image_erode(oc_device *device, const oc_image *image,
                                const oc_morphology_params *params, oc_error *error);
OC_API oc_stage oc_then_dilate(oc_stage image, const oc_morphology_params *params);
OC_API oc_image *oc_image_dilate(oc_device *device, const oc_image *image,
                                 const oc_morphology_params *params, oc_error *error);
// Erodes and then dilates.
OC_API oc_stage oc_then_open(oc_stage image, const oc_morphology_params *params);
OC_API oc_image *oc_image_open(oc_device *device, const oc_image *image,
                               const oc_morphology_params *params, oc_error *error);
// Dilates and then erodes.
OC_API oc_stage oc_then_close(oc_stage image, const oc_morphology_params *params);
OC_API oc_image *oc_image_close(oc_device *device, const oc_image *image,
                                const oc_morphology_params *params, oc_error *error);

// ---- Blurs and derivatives. The image is mirrored at its edges, which are not repeated.

// The size or the sigma must be given; each has a default from the other.
typedef struct oc_gaussian_params {
    int width; // odd
    int height;
    float sigma;
    float sigma_y; // default: `sigma`
} oc_gaussian_params;

OC_API oc_stage oc_then_gaussian_blur(oc_stage image, const oc_gaussian_params *params);
OC_API oc_image *oc_image_gaussian_blur(oc_device *device, const oc_image *image,
                                        const oc_gaussian_params *params, oc_error *error);

// Over a 16-bit image, at most 65,536 pixels.
typedef struct oc_box_blur_params {
    int width;
    int height;
} oc_box_blur_params;

OC_API oc_stage oc_then_box_blur(oc_stage image, const oc_box_blur_params *params);
OC_API oc_image *oc_image_box_blur(oc_device *device, const oc_image *image,
                                   const oc_box_blur_params *params, oc_error *error);

enum {
    OC_SCHARR = -1
};

typedef struct oc_sobel_params {
    int dx; // the derivative's order in x
    int dy;
    int size; // 1, 3 (default), 5, 7 or OC_SCHARR
} oc_sobel_params;

// Gives a float image, so that nothing is cut off.
OC_API oc_stage oc_then_sobel(oc_stage image, const oc_sobel_params *params);
OC_API oc_image *oc_image_sobel(oc_device *device, const oc_image *image,
                                const oc_sobel_params *params, oc_error *error);

// ---- Thresholds

// What a sample above the level becomes, and what any other does.
typedef enum oc_threshold_type {
    OC_THRESHOLD_BINARY,           // `value`; 0
    OC_THRESHOLD_BINARY_INVERTED,  // 0; `value`
    OC_THRESHOLD_TRUNCATE,         // the level; itself
    OC_THRESHOLD_TO_ZERO,          // itself; 0
    OC_THRESHOLD_TO_ZERO_INVERTED, // 0; itself
} oc_threshold_type;

// The last two first make the image grey.
typedef enum oc_level_method {
    OC_LEVEL_GIVEN,
    OC_LEVEL_OTSU,     // for 8 bits, or up to 2^26 pixels of 16
    OC_LEVEL_TRIANGLE, // for 8 bits
} oc_level_method;

typedef struct oc_threshold_params {
    float level;
    float value; // default: white, which is 255, 65535 or 1
    oc_threshold_type type;
    oc_level_method method;
} oc_threshold_params;

OC_API oc_stage oc_then_threshold(oc_stage image, const oc_threshold_params *params);
OC_API oc_image *oc_image_threshold(oc_device *device, const oc_image *image,
                                    const oc_threshold_params *params, oc_error *error);
// The level that the method chooses: an int32 of rank 0.
OC_API oc_stage oc_then_threshold_level(oc_stage image, const oc_threshold_params *params);
OC_API oc_tensor *oc_image_threshold_level(oc_device *device, const oc_image *image,
                                           const oc_threshold_params *params, oc_error *error);

// ---- Histograms

// Equal bins from `low` up to, and without, `high`. Other samples are not counted.
typedef struct oc_histogram_params {
    int bins;  // default: 256; at most 65,536
    float low; // default: 0 to 256, 65536 or 1
    float high;
} oc_histogram_params;

// uint32 [bins], or [channels, bins] if there are several.
OC_API oc_stage oc_then_histogram(oc_stage image, const oc_histogram_params *params);
OC_API oc_tensor *oc_image_histogram(oc_device *device, const oc_image *image,
                                     const oc_histogram_params *params, oc_error *error);

// For 8 bits. It first makes the image grey.
OC_API oc_stage oc_then_equalise(oc_stage image);
OC_API oc_image *oc_image_equalise(oc_device *device, const oc_image *image, oc_error *error);

typedef struct oc_clahe_params {
    float clip;       // in mean counts of a level; default: 40; INFINITY for no limit
    int tiles_across; // default: 8x8; at most 256 each way, and for 16 bits 1,024 in all
    int tiles_down;
} oc_clahe_params;

// Contrast-limited adaptive equalisation, for 8 and 16 bits. It first makes the image grey.
OC_API oc_stage oc_then_clahe(oc_stage image, const oc_clahe_params *params);
OC_API oc_image *oc_image_clahe(oc_device *device, const oc_image *image,
                                const oc_clahe_params *params, oc_error *error);

#ifdef __cplusplus
}
#endif
