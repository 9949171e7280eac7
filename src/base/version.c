#include <ocellus/ocellus.h>

const char *oc_version(void) {
    return OC_VERSION;
}
