#version 450
layout(local_size_x = 4, local_size_y = 4) in;
layout(binding = 0, rgba32f) uniform image2DMS samples;
void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    imageStore(samples, p, p.x % 4, imageLoad(samples, p, (p.x + 1) % 4) + imageSamples(samples) + imageSize(samples).y);
}
