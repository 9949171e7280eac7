// --out: a .npy file for each output.
#pragma once

#include "model.h"

// Makes the folder if need be, writes all the files or none, and returns their paths. Fails rather
// than replace a file that the command has read.
const char **save_outputs(const model *loaded, const oc_tensor *outputs, const char *folder);
// Fails if the path leads to one of the command's input files.
void refuse_overwriting(const model *loaded, const char *path);
