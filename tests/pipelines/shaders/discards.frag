#version 450
layout(binding = 0) buffer Marks { uint marks[]; };
layout(location = 0) in vec4 at;
layout(location = 0) out vec4 colour;
float guarded(float x) { if (x > 0.55) discard; return x * 2; }
void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    colour = vec4(guarded(at.x), gl_HelperInvocation, 0, 1);
    for (int turn = 0; turn != p.x - 2; turn++) {
        // Without the discard, this loop would not end.
        if (p.x < 2 || turn == p.y) discard;
        colour.z += at.y;
    }
    marks[p.x + 16 * p.y] = 77;
}
