// The text of every *.kernel.c and *.kernel.h of the library, which the build embeds compressed.
#pragma once

typedef struct oc_embedded_file {
    const char *path; // as #include names it
    int start;
    int bytes;
} oc_embedded_file;

typedef struct oc_embedded_sources {
    const char *hash;              // of all the text
    const oc_embedded_file *files; // a null path ends the list
    const unsigned char *deflated;
    int deflated_bytes;
    char *room; // for the text
    int room_bytes;
} oc_embedded_sources;

extern const oc_embedded_sources oc_kernel_sources;

// Without comments or indents; null if there is no such file.
const char *oc_kernel_text(const char *path);
