#include "kernel/sources.h"

#include <pthread.h>
#include <string.h>

#ifndef __clang_analyzer__ // which sees a leak in a branch that a fixed buffer never takes
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#endif
#define STBI_ONLY_ZLIB
#define STBI_SUPPORT_ZLIB
#define STBI_NO_FAILURE_STRINGS
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb/stb_image.h>

static void inflate_all(void) {
    const oc_embedded_sources *all = &oc_kernel_sources;
    stbi_zlib_decode_noheader_buffer(all->room, all->room_bytes, (const char *)all->deflated,
                                     all->deflated_bytes);
    for (const oc_embedded_file *file = all->files; file->path; file++)
        all->room[file->start + file->bytes] = '\0';
}

const char *oc_kernel_text(const char *path) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, inflate_all);
    for (const oc_embedded_file *file = oc_kernel_sources.files; file->path; file++)
        if (!strcmp(file->path, path))
            return oc_kernel_sources.room + file->start;
    return NULL;
}
