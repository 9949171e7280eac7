#include "base/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

void oc_release_pages(const void *mapped, size_t bytes) {
    size_t lead = (uintptr_t)mapped % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)mapped - lead, lead + bytes, MADV_DONTNEED);
}
