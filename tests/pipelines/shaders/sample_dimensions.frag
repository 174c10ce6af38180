#version 450
layout(binding = 0) uniform sampler1D line;
layout(binding = 1) uniform sampler1DArray lines;
layout(binding = 2) uniform sampler2D plane;
layout(binding = 3) uniform sampler2DArray planes;
layout(set = 1, binding = 0) uniform sampler3D volume;
layout(set = 1, binding = 1) uniform samplerCube cube;
layout(set = 1, binding = 2) uniform samplerCubeArray cubes;
layout(location = 0) in vec4 at;
layout(location = 0) out vec4 colours[8];
void main() {
    vec4 p = at * 3 - 1;
    colours[0] = texture(line, p.x) + 2 * textureLod(line, p.y, 1.5) + 4 * textureGrad(line, p.x, 0.1, 0.2);
    colours[1] = texture(lines, vec2(p.x, p.y * 3)) + 2 * textureLodOffset(lines, vec2(p.y, 1), 1, -2);
    colours[2] = texture(plane, p.xy) + 2 * texture(plane, p.xy, -0.75) + 4 * textureOffset(plane, p.zw, ivec2(-8, 7));
    colours[3] = texture(planes, vec3(p.xy, p.z * 3)) + 2 * textureGradOffset(planes, p.xyz, vec2(0.1, 0), vec2(0, 0.05), ivec2(1, 2));
    colours[4] = texture(volume, p.xyz, 0.5) + 2 * textureLodOffset(volume, p.zyx, 0.25, ivec3(1, -1, 1));
    colours[5] = texture(cube, p.xyz) + 2 * textureGrad(cube, p.wyx, vec3(0.1, 0, 0.2), vec3(0, 0.3, 0));
    colours[6] = texture(cubes, vec4(p.xyz, at.w * 4)) + 2 * textureLod(cubes, vec4(p.zxw, 2), 1);
    colours[7] = textureProj(plane, at.xyz + 0.2) + 2 * textureProj(plane, at + 0.3) + 4 * textureProjLod(volume, at + 0.5, 1);
}
