#version 450
layout(location = 0) sample in vec4 each;
layout(location = 1) centroid in vec4 covered;
layout(location = 2) in vec4 pulled[2];
layout(location = 0) out vec4 colours[4];
void main() {
    colours[0] = vec4(each.xy, covered.xy);
    colours[1] = vec4(gl_SampleID, gl_SamplePosition, gl_SampleMaskIn[0]);
    colours[2] = vec4(interpolateAtSample(pulled[0].xy, 2), interpolateAtOffset(pulled[1].z, vec2(0.25, -0.375)), 0);
    colours[3] = interpolateAtCentroid(pulled[1]);
    gl_SampleMask[0] = int(gl_FragCoord.x) % 3 == 0 ? 5 : 15;
}
