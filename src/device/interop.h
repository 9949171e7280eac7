// What an API implements for working beside an application: copies between a plan's memory and
// what lies outside it, in frames that nobody has to wait for.
#pragma once

#include "device/backend.h"

#include <ocellus/interop.h>

// Rows that are copied between a buffer of the caller's and a memory.
typedef struct oc_strip {
    size_t outside_offset; // from the start of the buffer
    size_t outside_stride;
    size_t inside_offset;
    size_t inside_stride;
    size_t row_bytes;
    int rows;
} oc_strip;

// How a memory's elements are the pixels of a texture.
typedef struct oc_picture {
    int width;
    int height;
    int channels;
    bool is_planar;
    bool is_bgr;
    int format;       // of its elements
    int levels;       // the integer that stands for 1.0; 0 for floats
    int row_elements; // after each run of so many, the memory is padded to a whole vector
} oc_picture;

// A way into or out of a memory. Without a resource it leads to the host, through staging memory
// of its own. A back end's port and frame structs begin with these two.
typedef struct oc_port {
    oc_memory *memory;
    bool is_output;
    bool leads_to_host;
    size_t bytes; // of the memory that are in use
    oc_resource resource;
    oc_strip strips[3]; // for a buffer, or the host
    int strip_count;
    oc_picture picture; // for a texture; it never changes
} oc_port;

typedef struct oc_frame {
    oc_device *device;
} oc_frame;

// A back end's import begins with this.
typedef struct oc_import {
    oc_dma_buf result;
    oc_device *device;
    // Where the layout is linear:
    size_t file_bytes; // of the first plane's dma-buf
    size_t used_bytes; // up to the end of the last row
} oc_import;

// As in oc_backend, the device is entered, and `destroy` entries get half-made objects too. A frame
// is bring_in, any lists, and send_out. It and its ports to the host are used again only after it
// has been waited for.
typedef struct oc_interop {
    unsigned kinds; // a bit for each oc_resource_kind that it takes
    size_t port_bytes;
    size_t frame_bytes;
    size_t import_bytes;

    // For a port to the host, once. For any other, whenever its resource changes, even in flight.
    oc_status (*prepare_port)(oc_port *port, oc_error *error);
    void (*destroy_port)(oc_port *port);
    // These two touch only the staging memory, and wait for nothing.
    oc_status (*write_port)(oc_port *port, const void *data, oc_error *error);
    oc_status (*read_port)(oc_port *port, void *data, size_t bytes, oc_error *error);

    oc_status (*create_frame)(oc_frame *frame, oc_error *error); // optional
    void (*destroy_frame)(oc_frame *frame);
    // These three start their work after all that came before, the caller's included.
    oc_status (*bring_in)(oc_frame *frame, oc_port *const *ports, int count, oc_error *error);
    // For a list that belongs to one frame, and whose dispatches are all unread.
    oc_status (*enqueue)(oc_commands *commands, oc_error *error);
    oc_status (*send_out)(oc_frame *frame, oc_port *const *ports, int count, oc_error *error);
    bool (*is_done)(oc_frame *frame); // true also if it has failed
    oc_status (*wait)(oc_frame *frame, oc_error *error);

    // Its planes and strides have been checked and filled in, and `result.image` is set.
    oc_status (*import)(oc_import *import, const oc_dma_buf_params *params, oc_error *error);
    void (*destroy_import)(oc_import *import);
} oc_interop;

// Opens the device of that name with `lent` set. See open.c.
oc_device *oc_device_open_lent(const char *name, const void *lent, const oc_device_params *params,
                               oc_error *error);

// The rest is in interop.c.

// A port to the host is ready; any other must be given its resource and prepared.
oc_port *oc_port_create(oc_scope *scope, oc_port description);
// For a port to the host: only the first `bytes` of the memory are copied from now on.
void oc_port_carry(oc_port *port, size_t bytes);
oc_frame *oc_frame_create(oc_scope *scope, oc_device *device);

typedef struct oc_row_copy {
    size_t from;
    size_t to;
} oc_row_copy;

// The offsets of one of a strip's rows, in the port's direction.
oc_row_copy oc_row_of(const oc_port *port, const oc_strip *strip, int row);
// OC_INVALID unless the port's resource lies within a buffer of that size.
oc_status oc_check_buffer_size(const oc_port *port, size_t buffer_bytes, oc_error *error);
// For an API that takes a dma-buf as one buffer: describes it in `result.resource`, but for the
// kind and the handle.
oc_status oc_describe_linear_import(oc_import *import, const oc_dma_buf_params *params,
                                    oc_error *error);
