// A window that slides over three axes: depth, height, width. Unused leading axes have size 1.
#pragma once

typedef struct sliding_window {
    int input[3];
    int output[3];
    int size[3];
    int stride[3];
    int dilation[3];
    int pad[3]; // before the input's first position
} sliding_window;
