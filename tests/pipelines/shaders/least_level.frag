#version 460
#extension GL_ARB_sparse_texture_clamp : require
layout(binding = 0) uniform sampler2D plane;
layout(location = 0) in vec2 at;
layout(location = 0) out vec4 colour;
void main() { colour = textureClampARB(plane, at, 1.5) + 2 * textureGradClampARB(plane, at, vec2(0.01), vec2(0), 0.5); }
