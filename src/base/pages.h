#pragma once

#include <stddef.h>

// For part of a file that is mapped for reading: takes its pages out of the process's memory. They
// come back if they are read again. On any other memory this would destroy the contents.
void oc_release_pages(const void *mapped, size_t bytes);
