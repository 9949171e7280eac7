// The files that commands write.
#pragma once

#include "model.h"

// Makes the folder if need be, writes all the files or none, and returns their paths. Fails rather
// than replace a file that the command has read.
const char **save_tensors(const model *loaded, const oc_tensor *tensors, int count,
                          const char *folder);
// Where tensors of those names go: safe and distinct file names. The model's own outputs come
// first, and get the same ones whatever follows.
const char **tensor_paths(const model *loaded, const char *const *names, int count,
                          const char *folder);
void save_bytes(const model *loaded, const char *path, const void *data, size_t bytes);
// Fails if the path leads to one of the command's input files.
void refuse_overwriting(const model *loaded, const char *path);
void refuse_same_file(const char *output, const char *input); // `input` may be null
