#version 450
// glslang: --target-env vulkan1.0
layout(local_size_x_id = 0, local_size_y = 2) in;
layout(constant_id = 1) const int TURNS = 5;
layout(constant_id = 2) const bool DOUBLES = true;
layout(constant_id = 3) const float SCALE = 1.5;
const int LENGTH = TURNS * 2 - 3;
layout(binding = 0) buffer Words { uvec4 words[]; };
struct Pair { uint left[2]; bvec2 flags; };
const uint TABLE[2][3] = {{3, 1, 4}, {1, 5, 9}};
uint history[LENGTH];
Pair swapped(Pair pair, inout uint count, out uint sum) {
    sum = pair.left[0] + pair.left[1];
    if (++count % 3 == 0) return pair;
    return Pair(uint[](pair.left[1], sum), not(pair.flags.yx));
}
void main() {
    uint n = gl_GlobalInvocationID.x + gl_NumWorkGroups.x * gl_WorkGroupSize.x * gl_GlobalInvocationID.y, count = n, sum;
    Pair pair = Pair(uint[](n, 1), bvec2(n & 1, DOUBLES));
    for (int at = 0; at < LENGTH; at++) history[at] = at;
    for (int turn = 0; turn < TURNS; turn++) {
        switch ((n + turn) % 6) {
            case 0: continue;
            case 1: count += TABLE[n % 2][turn % 3];
            case 4: pair = swapped(pair, count, sum); break;
            case 2: do { count = count * 3 + 1; if (count % 7 == 0) break; } while (count < 200); break;
            default: if (pair.flags.x && count++ > 8) history[count % LENGTH] += uint(count * SCALE);
        }
    }
    words[3 * n] = uvec4(pair.left[0], pair.left[1], pair.flags);
    words[3 * n + 1] = uvec4(count, history[n % LENGTH], gl_LocalInvocationIndex, gl_WorkGroupID.y);
    words[3 * n + 2] = uvec4(gl_NumWorkGroups, gl_LocalInvocationID.y) + 9;
}
