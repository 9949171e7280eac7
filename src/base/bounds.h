// The limits that several folders enforce. docs/limits.md lists them all.
#pragma once

enum {
    OC_MAX_ELEMENTS = 1 << 28, // of a tensor; it keeps every index of every kernel within an int
    OC_MAX_NODES = 1 << 18,    // of a graph with its subgraphs; so for its values
    OC_MAX_VALUES = 1 << 20
};
