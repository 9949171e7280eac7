#pragma once

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

// The one layout besides the linear that sharing_driver.c imports: the last row comes first.
#define UPSIDE_DOWN_MODIFIER 0x0f00000000000007u

// The library exports one of these as `vulkan_seen`.
typedef struct vulkan_imports {
    int hand_overs; // of a buffer, to or from another queue family
    int dedications;
} vulkan_imports;

// The mapping is never undone.
static inline uint8_t *map_file(int fd) {
    return mmap(NULL, lseek(fd, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}
