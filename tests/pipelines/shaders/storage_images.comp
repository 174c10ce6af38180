#version 450
layout(local_size_x = 4, local_size_y = 4) in;
layout(binding = 0, rgba32f) uniform image1D line;
layout(binding = 1, r32f) uniform image1DArray lines;
layout(binding = 2, rgba32i) uniform iimage2D plane;
layout(binding = 3, rg32ui) uniform uimage2DArray planes;
layout(binding = 4, rgba32f) uniform image3D volume;
layout(binding = 5, rgba32f) uniform imageCube cube;
layout(binding = 6, r32f) uniform imageCubeArray cubes;
layout(binding = 7, rgba32f) uniform readonly image2D source;
layout(binding = 8) uniform writeonly image2D formatless;
layout(binding = 9, rgba32ui) uniform uimageBuffer texels;
layout(binding = 10) buffer Sizes { ivec4 sizes[]; };
void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    int n = p.x + 12 * p.y;
    vec4 own = imageLoad(source, p.yx);
    if (p.y == 0) imageStore(line, p.x, imageLoad(line, p.x).wzyx + own);
    if (p.y < 3) imageStore(lines, p, imageLoad(lines, p) * 2 + own);
    imageStore(plane, p, imageLoad(plane, p).yzwx - n);
    imageStore(planes, ivec3(p, n % 3), imageLoad(planes, ivec3(p, n % 3)).yxzw + n);
    imageStore(volume, ivec3(p, n % 4), imageLoad(volume, ivec3(p, n % 4)) + own);
    imageStore(cube, ivec3(p, n % 6), imageLoad(cube, ivec3(p, n % 6)) - own);
    imageStore(cubes, ivec3(p, n % 18), imageLoad(cubes, ivec3(p, n % 18)) * own);
    imageStore(formatless, p, own);
    imageStore(texels, n, imageLoad(texels, n).wxyz * 3 + n);
    if (n == 0) {
        sizes[0] = ivec4(imageSize(line), imageSize(lines), imageSize(texels));
        sizes[1] = ivec4(imageSize(plane), imageSize(cube));
        sizes[2] = ivec4(imageSize(planes), 0);
        sizes[3] = ivec4(imageSize(volume), 0);
        sizes[4] = ivec4(imageSize(cubes), 0);
    }
}
