#include "import/file.h"

#include "base/file_status.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void unmap(void *resource) {
    const oc_bytes *mapping = resource;
    munmap((void *)mapping->data, mapping->size);
}

// Returns why the file cannot be mapped, or null.
static const char *map_descriptor(int descriptor, oc_bytes *mapping) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return strerror(errno);
    if (S_ISDIR(status.st_mode))
        return "this is a folder, not a file";
    if (!S_ISREG(status.st_mode))
        return "this is a pipe or a device, not a file";
    size_t size = (size_t)status.st_size;
    if ((off_t)size != status.st_size)
        return strerror(EFBIG);
    if (size == 0)
        return NULL;
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    *mapping = (oc_bytes){data, size};
    return data == MAP_FAILED ? strerror(errno) : NULL;
}

oc_bytes oc_map_file(oc_graph *graph, const char *path) {
    oc_scope *scope = &graph->scope;
    oc_bytes *mapping = OC_NEW(scope, oc_bytes, 1);
    // Without O_NONBLOCK, opening a pipe would wait for its writer.
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        oc_throw(scope, oc_file_status(), "%s", strerror(errno));
    const char *problem = map_descriptor(descriptor, mapping);
    bool lacks_room = mapping->data == MAP_FAILED && errno == ENOMEM;
    close(descriptor);
    if (lacks_room)
        oc_throw(scope, OC_OUT_OF_MEMORY, "its %zu bytes do not fit the process's address space",
                 mapping->size);
    if (problem)
        oc_throw(scope, OC_INVALID, "%s", problem);
    if (mapping->size == 0)
        return (oc_bytes){(const uint8_t *)"", 0};
    oc_defer(scope, unmap, mapping);
    OC_PUSH(scope, graph->files, *mapping);
    return *mapping;
}

static char *resolve(oc_scope *scope, const char *path) {
    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        oc_throw(scope, oc_file_status(), "%s", strerror(errno));
    return oc_format(scope, "%s", resolved);
}

static bool lies_inside(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return !strncmp(path, folder, length) && (path[length] == '/' || !strcmp(folder, "/"));
}

static oc_bytes *map_once(oc_graph *graph, oc_map *mapped, const char *path) {
    oc_scope *scope = &graph->scope;
    void **place = oc_map_place(scope, mapped, path, strlen(path));
    if (!*place) {
        oc_bytes mapping = oc_map_file(graph, path);
        *place = oc_copy(scope, &mapping, sizeof mapping);
    }
    return *place;
}

oc_bytes oc_map_companion(oc_graph *graph, oc_map *mapped, const char *model_path,
                          const char *relative_path) {
    oc_scope *scope = &graph->scope;
    if (relative_path[0] == '/')
        oc_throw(scope, OC_INVALID, "an absolute path may lead outside the model's folder");
    // Relative paths and resolved ones share the map, since only the latter begin with a slash.
    oc_bytes *mapping = oc_map_get(mapped, relative_path, strlen(relative_path));
    if (mapping)
        return *mapping;

    const char *folder = resolve(scope, dirname(oc_format(scope, "%s", model_path)));
    const char *path = resolve(scope, oc_format(scope, "%s/%s", folder, relative_path));
    // In a download cache, the model and its weights are both links into one other folder.
    const char *linked_folder = dirname(resolve(scope, model_path));
    if (!lies_inside(path, folder) && !lies_inside(path, linked_folder))
        oc_throw(scope, OC_INVALID, "it lies outside the model's folder");
    mapping = map_once(graph, mapped, path);
    *oc_map_place(scope, mapped, relative_path, strlen(relative_path)) = mapping;
    return *mapping;
}
