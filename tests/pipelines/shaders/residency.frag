#version 460
#extension GL_ARB_sparse_texture2 : require
#extension GL_ARB_sparse_texture_clamp : require
// not run: lavapipe fails when it is asked about an image that is not sparse
layout(binding = 0) uniform sampler2D plane;
layout(location = 0) in vec2 at;
layout(location = 0) out vec4 colours[3];
void main() {
    int code = sparseTextureLodARB(plane, at, 1, colours[0]);
    colours[1] = vec4(sparseTexelsResidentARB(code), sparseTexelsResidentARB(sparseTexelFetchARB(plane, ivec2(at * 9), 0, colours[2])), 0, 0);
    colours[2] += textureClampARB(plane, at, 1.5);
}
