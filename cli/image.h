// `ocellus image OP IN [OUT]`. An operation is an image_operation, and a row in image.c.
#pragma once

#include "options.h"
#include "output.h"

#include <ocellus/vision.h>

typedef struct image_job {
    const arguments *given;
    const oc_image *input;
    const char *out; // or null
    // For `compose` to set, if it wants more outputs than the stage that it returns.
    oc_stage more_outputs[3];
    int more_output_count;
    const oc_image *second_input; // if it has called oc_pipeline_input
    void *state;                  // for `compose` to hand to `report`
    int capacity;                 // of a list; 0 at first
    oc_plan *plan;                // once it has run
    cJSON *report;                // null without --json
} image_job;

typedef struct image_operation {
    const char *name;
    const char *summary;
    option_row options[MAX_OWN_OPTIONS]; // read with own_option
    void (*prepare)(image_job *job);     // optional; it may replace the input
    // Fails only on the options. A pipeline's mistakes are reported for it.
    oc_stage (*compose)(image_job *job, oc_stage input);
    // If set, it is asked after the run whether to compose and run once more.
    bool (*wants_replanning)(image_job *job);
    // Prints or adds to the report, and writes OUT if it was given. If null, OUT is needed, and
    // gets the first output.
    void (*report)(image_job *job);
    bool takes_streams; // in place of IN, and then it has no OUT
} image_operation;

// "WIDTHxHEIGHT". Without the option they stay as they are, and it fails if they are zero.
void size_option(const arguments *given, const char *name, int *width, int *height);
// The first choice is the default.
int choice(const image_job *job, const char *name);
bool is_given(const image_job *job, const char *name);
// Null without the option. Fails if OUT is that file.
const char *input_path(const image_job *job, const char *name);

// ---- image_files.c

// A photo or a .npy file, with its depth and alpha.
const oc_image *load_image(const char *path);
// Fails unless the name's ending is that of a known format.
void check_image_name(const char *path);
void save_image(const oc_image *image, const char *path);
void save_array(const oc_tensor *array, const char *path);
