#version 450
layout(binding = 0) uniform texture2D plane;
layout(binding = 1) uniform sampler first;
layout(binding = 2) uniform sampler second;
layout(binding = 3) uniform samplerShadow comparing;
layout(binding = 4) uniform sampler2DShadow depths;
layout(binding = 5) uniform sampler2DArrayShadow layers;
layout(binding = 6) uniform samplerCubeShadow cube;
layout(binding = 7) uniform samplerCubeArrayShadow cubes;
layout(binding = 8) uniform isampler2DArray numbers;
layout(binding = 9) uniform samplerCube sky;
layout(binding = 10) uniform sampler1DShadow line;
layout(location = 0) in vec4 at;
layout(location = 1) flat in ivec2 shift;
layout(location = 0) out vec4 colours[7];
layout(location = 7) out ivec4 gathered;
vec4 through(texture2D image, sampler how, vec2 p) { return texture(sampler2D(image, how), p); }
void main() {
    vec4 p = at * 3 - 1;
    colours[0] = through(plane, first, p.xy) + 2 * through(plane, second, p.xy);
    colours[1] = textureGather(sampler2D(plane, first), p.xy) + 2 * textureGather(sampler2D(plane, first), p.xy, 2);
    colours[2] = textureGatherOffset(sampler2D(plane, second), p.xy, shift - 1, 1) + 2 * textureGather(sky, p.xyz, 3);
    const ivec2 offsets[] = {{0, 1}, {-3, 2}, {4, 4}, {1, -5}};
    colours[3] = textureGatherOffsets(sampler2D(plane, first), p.zw, offsets, 3);
    colours[4] = vec4(texture(depths, at.xyz), texture(layers, vec4(p.xy, 1, at.z)), texture(cube, vec4(p.xyz, at.w)),
        texture(cubes, vec4(p.xyz, 1), at.w));
    colours[5] = vec4(textureLod(depths, at.xyz, 0), textureProj(depths, at + 0.4), texture(line, at.xyz),
        textureOffset(sampler2DShadow(plane, comparing), at.yxw, ivec2(2, -1)));
    colours[6] = textureGather(depths, p.xy, at.z) + 2 * textureGatherOffset(layers, vec3(p.xy, 2), at.w, ivec2(1, 1));
    gathered = textureGather(numbers, vec3(p.xy, 1), 1);
}
