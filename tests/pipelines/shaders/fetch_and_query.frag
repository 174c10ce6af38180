#version 450
layout(binding = 0) uniform sampler1DArray lines;
layout(binding = 1) uniform isampler2D plane;
layout(binding = 2) uniform usampler3D volume;
layout(binding = 3) uniform sampler2DMS samples;
layout(binding = 4) uniform sampler2DMSArray layers;
layout(binding = 5) uniform samplerCubeArray cubes;
layout(binding = 6) uniform samplerBuffer texels;
layout(binding = 7) uniform sampler2D detailed;
layout(location = 0) in vec4 at;
layout(location = 0) out vec4 colours[3];
layout(location = 3) out ivec4 numbers[5];
void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    colours[0] = texelFetch(lines, ivec2(p.x / 2, p.y % 3), 1) + 2 * texelFetch(texels, p.x + 16 * p.y);
    colours[1] = texelFetch(samples, p, p.x % 4) + 2 * texelFetch(layers, ivec3(p, p.y % 3), 3);
    colours[2] = vec4(textureQueryLod(detailed, at.xy * 5), textureQueryLod(detailed, at.xy * 90));
    numbers[0] = texelFetchOffset(plane, p / 4, 1, ivec2(2, 3)) + 256 * ivec4(texelFetch(volume, ivec3(p, p.x % 4), 0));
    numbers[1] = ivec4(textureSize(lines, 1), textureSize(plane, p.x % 3));
    numbers[2] = ivec4(textureSize(volume, 1), textureSize(texels));
    numbers[3] = ivec4(textureSize(layers), textureSamples(samples));
    numbers[4] = ivec4(textureSize(cubes, 0), textureQueryLevels(cubes));
}
