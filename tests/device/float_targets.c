// Says what the OpenGL ES driver offers for rendering floats, so that a test can see that Mesa's
// overrides have taken it away.
#include "base/numbers.h"
#include "device/gles/gles.h"
#include "support/driver_fixture.h"

#include <stdio.h>

static void report(fixture *f) {
    static const char *const extensions[] = {"GL_EXT_color_buffer_float", "GL_EXT_float_blend",
                                             "GL_EXT_color_buffer_half_float"};
    const gles_api *gl = &((gles_device *)f->device)->gl;
    int listed = 0;
    for (int i = 0; i < OC_COUNT(extensions); i++)
        listed += oc_lists_extension((const char *)gl->glGetString(GL_EXTENSIONS), extensions[i]);
    GLuint texture;
    GLuint framebuffer;
    gl->glGenTextures(1, &texture);
    gl->glBindTexture(GL_TEXTURE_2D_ARRAY, texture);
    gl->glTexStorage3D(GL_TEXTURE_2D_ARRAY, 1, GL_RGBA32F, 1, 1, 1);
    gl->glGenFramebuffers(1, &framebuffer);
    gl->glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    gl->glFramebufferTextureLayer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, texture, 0, 0);
    bool renders = gl->glCheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE;
    printf("float targets: %s, extensions: %d\n", renders ? "yes" : "no", listed);
}

int main(void) {
    run_fixture_on("gles-fragment", report);
    return 0;
}
