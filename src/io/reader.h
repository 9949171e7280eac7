// What the decoders share. All of it throws in the reader's scope.
#pragma once

#include "base/scope.h"

#include <ocellus/io.h>

#include <stdio.h>

typedef struct oc_reader {
    oc_scope *scope; // lasts only while the file is decoded
    FILE *stream;
    bool keeps_all; // alpha, and 16 bits
    oc_image photo;
    oc_tensor tensor;
    void *memory; // the pixels or elements, which outlast the scope
} oc_reader;

// Opens a file until the scope is released, and makes its path the subject of errors.
FILE *oc_open_for_reading(oc_scope *scope, const char *path);
// Returns less than `bytes` only at the end of the file.
size_t oc_read_up_to(oc_scope *scope, FILE *stream, void *data, size_t bytes);
void oc_read_exactly(oc_reader *reader, void *data, size_t bytes);
// Gives the reader new `memory`. What it had before lasts as long as the scope.
void *oc_replace_memory(oc_reader *reader, size_t bytes);

_Noreturn void oc_refuse_format(oc_reader *reader);

void oc_check_photo_size(oc_reader *reader, uint32_t width, uint32_t height);
// Checks the size, fills in the reader's `photo` and returns its pixels.
uint8_t *oc_begin_photo(oc_reader *reader, uint32_t width, uint32_t height, int channels,
                        oc_depth depth);
// Applies the orientation in EXIF data, if there is one.
void oc_turn_upright(oc_reader *reader, const uint8_t *exif, size_t bytes);
bool oc_has_exif_header(const uint8_t *data, size_t bytes);

void oc_read_jpeg(oc_reader *reader);
void oc_read_png(oc_reader *reader);
void oc_read_bmp(oc_reader *reader);
void oc_read_pnm(oc_reader *reader);
void oc_read_npy(oc_reader *reader);
