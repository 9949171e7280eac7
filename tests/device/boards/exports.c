// A driver library with no code: each entry point resolves to what the board makes of it. The build
// defines EXPORTS_<part>.
#include "device/boards/board.h"

#define EXPORT(name)                                                                               \
    __attribute__((used)) static void (*resolve_##name(void))(void) {                              \
        return (void (*)(void))board_entry_point(#name);                                           \
    }                                                                                              \
    OC_API void export_##name(void) __asm__(#name) __attribute__((ifunc("resolve_" #name)));

#if defined EXPORTS_EGL || defined EXPORTS_ALL
EGL_ENTRY_POINTS(EXPORT)
#endif

#if defined EXPORTS_GLES || defined EXPORTS_ALL
ES30_ENTRY_POINTS(EXPORT)
ES31_ENTRY_POINTS(EXPORT)
#endif

#if defined EXPORTS_GBM || defined EXPORTS_ALL
EXPORT(gbm_create_device)
EXPORT(gbm_device_destroy)
EXPORT(gbm_surface_create)
EXPORT(gbm_surface_destroy)
#endif

#if defined EXPORTS_OPENCL || defined EXPORTS_ALL
OPENCL_ENTRY_POINTS(EXPORT)
#endif
