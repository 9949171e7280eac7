#version 300 es
#extension GL_OES_EGL_image_external_essl3 : require
// The camera's picture, green where the mask finds no person. The mask's top row is at t = 0.
precision mediump float;
uniform samplerExternalOES camera;
uniform sampler2D mask;
uniform mat4 transform;
in vec2 place;
out vec4 colour;

void main() {
    vec4 seen = texture(camera, (transform * vec4(place, 0.0, 1.0)).xy);
    colour = mix(vec4(0.0, 0.5, 0.2, 1.0), seen, texture(mask, vec2(place.x, 1.0 - place.y)).r);
}
