// A board's drivers, imitated in front of Mesa and the OpenCL loader. The test program is linked so
// that the library's dlopen finds only the board's libraries, and its glob only the board's /dev.
#pragma once

#include "device/gles/api.h"
#include "device/opencl/api.h"

// Libraries that export these parts; see exports.c.
#define MOCK_EGL MOCK_FOLDER "/libmock_EGL.so"
#define MOCK_GLES MOCK_FOLDER "/libmock_GLES.so"
#define MOCK_GBM MOCK_FOLDER "/libmock_GBM.so"
#define MOCK_OPENCL MOCK_FOLDER "/libmock_OPENCL.so"
#define MOCK_ALL MOCK_FOLDER "/libmock_ALL.so"

typedef struct board_library {
    const char *name;
    const char *mock;
} board_library;

typedef struct board {
    board_library libraries[4];
    const char *node; // its GPU's file under /dev/dri; the drivers fail if they may not open it
    const char *renderer;
    const char *client_extensions; // null where EGL is older than they are
    const char *display_extensions;
    bool needs_gbm;  // the default display wants a window system
    bool no_pbuffer; // as with most GBM drivers
} board;

// What the drivers have seen since the board was installed.
typedef struct board_record {
    int gbm_objects; // devices and surfaces that are alive
    int barriers;
    int unflushed_barriers; // that a dispatch followed
    int requests;           // on the way to a context; each of them may fail
} board_record;

extern board_record board_seen;
extern int failing_request; // counted from 1; 0 for none

// Both fail the test on an error. Returns the path of the board's node.
const char *install_board(const board *chosen);
void remove_board(void);

// What a mock library's entry point of that name is.
OC_API void *board_entry_point(const char *name);
