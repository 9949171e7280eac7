// Load, plan, bind, run: the path of every command whose operands are MODEL [FILE...]. Each call
// ends the process if it fails, and what it makes lasts until finish.
#pragma once

#include "options.h"

typedef struct model_input {
    const char *path; // null where no file was given
    oc_file *file;
    oc_tensor tensor; // with the input's name, and as much of its shape as is known
    oc_photo_params photo;
} model_input;

typedef struct model {
    const arguments *given;
    const char *path;
    oc_graph *graph;
    model_input *inputs; // in the graph's order
    int input_count;
    int output_count;
    int own_output_count;  // before those of --tensor
    bool takes_streams;    // for the command to set before read_inputs
    model_input *streamed; // its path names frames, and its file is the command's to fill
} model;

oc_device_params device_options(const arguments *given);
oc_precision precision_option(const arguments *given);

// Takes what a call that was given `error` returned.
oc_graph *keep_graph(oc_graph *graph, const oc_error *error);
model *load_model(const arguments *given);
// The name of each tensor, with the outputs first.
text_list outputs_and_others(const oc_graph *graph);
// It is supported, or --kernel has defined it.
bool can_run_operator(const oc_graph *graph, const char *name);
// Reads the files and the shapes that the command line gives, and checks them against the model.
void read_inputs(model *loaded, bool needs_all_files);
// Makes the input take photos like that one, which it borrows.
void take_photo(model_input *input, const oc_image *photo);
// With a null name, the device of --device.
oc_device *open_device(const arguments *given, const char *name);
// Opened by the first call, and kept whatever lifetime is in use.
oc_device *lasting_device(const arguments *given, const char *name);
oc_plan_params plan_options(const model *loaded);
oc_plan *create_plan(const model *loaded, oc_device *device, const oc_plan_params *params);
// Those three in turn. For --device auto, the plan picks its own.
oc_plan *plan_model(const model *loaded, const char *device_name);
// An input with no file gets seeded values, the same for every plan.
void bind_inputs(model *loaded, oc_plan *plan);
// For a run that has failed with `error`. A seeded 1 is no index into an axis of one, so this binds
// zeros in place of seeded integers, for another try. It fails where that cannot help.
void bind_zeros_or_fail(model *loaded, oc_plan *plan, const oc_error *error);
void run_plan(oc_plan *plan);
