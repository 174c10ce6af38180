#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 3) uniform Block { vec4 colour; } blocks[3];
layout(binding = 4) readonly buffer Rows { vec4 rows[]; } buffers[2];
layout(binding = 5, rgba32f) readonly uniform image2D images[2];
layout(binding = 6) uniform samplerBuffer texels[2];
layout(push_constant) uniform Push { int which; } push;
layout(location = 0) out vec4 colours[2];
void main() {
    int n = int(gl_FragCoord.x) + int(gl_FragCoord.y) / 2;
    colours[0] = blocks[push.which % 3].colour + 2 * buffers[nonuniformEXT(n & 1)].rows[n];
    colours[1] = imageLoad(images[nonuniformEXT(n & 1)], ivec2(n / 2)) + 2 * texelFetch(texels[nonuniformEXT(n & 1)], n);
}
