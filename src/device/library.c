#include "device/library.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

const char *oc_library_setting(const oc_library *library) {
    // A set-user-ID program must not load what its caller names.
    const char *path = getauxval(AT_SECURE) ? NULL : getenv(library->setting);
    return path && *path ? path : NULL;
}

static void *open_file(const oc_library *library, const char *path, oc_error *error) {
    void *handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (handle && dlsym(handle, library->entry_point))
        return handle;
    if (handle)
        oc_fail(error, OC_NO_DEVICE, "%s has no %s", path, library->entry_point);
    else
        oc_fail(error, OC_NO_DEVICE, "%s", dlerror());
    return NULL;
}

void *oc_library_open(const oc_library *library, oc_error *error) {
    oc_error why;
    const char *path = oc_library_setting(library);
    if (path) {
        void *handle = open_file(library, path, &why);
        if (!handle)
            oc_fail(error, OC_NO_DEVICE, "%s does not name a usable %s library: %s",
                    library->setting, library->title, why.message);
        return handle;
    }
    void *handle = open_file(library, library->names[0], &why);
    for (int i = 1; !handle && library->names[i]; i++)
        handle = open_file(library, library->names[i], NULL);
    if (!handle)
        oc_fail(error, OC_NO_DEVICE, "no %s library was found (%s); %s, or give its path in %s",
                library->title, why.message, library->advice, library->setting);
    return handle;
}

oc_status oc_library_bind(void *table, const char *const *names,
                          void *(*find)(void *source, const char *name), void *source,
                          oc_error *error) {
    for (size_t i = 0; names[i]; i++) {
        void *address = find(source, names[i]);
        if (!address)
            return oc_fail(error, OC_NO_DEVICE, "the driver has no %s", names[i]);
        memcpy((char *)table + i * sizeof address, &address, sizeof address);
    }
    return OC_OK;
}
