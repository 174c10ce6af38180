#version 460
struct Inner { vec2 pair; float list[2]; };
layout(location = 20) flat in ivec4 counts;
layout(location = 0) in mat2x3 matrix;
layout(location = 2) in Block { vec3 smoothed; flat ivec2 numbers; noperspective vec2 straight; Inner inner; } block;
layout(location = 8, component = 3) in float right;
layout(location = 12) in float row[3];
in float gl_ClipDistance[2];
layout(location = 0) out vec4 colours[3];
layout(location = 4) out ivec4 numbers;
layout(location = 5) out vec4 position;
layout(location = 6) out vec2 distances;
void main() {
    int n = int(gl_FragCoord.x);
    colours[0] = vec4(matrix[n % 2], right);
    colours[1] = vec4(block.smoothed.xy, block.straight);
    colours[2] = vec4(block.inner.pair, block.inner.list[n % 2], row[n % 3]);
    numbers = counts + 100 * ivec4(block.numbers, gl_FrontFacing, gl_PrimitiveID);
    position = gl_FragCoord;
    distances = vec2(gl_ClipDistance[0], gl_ClipDistance[1]);
    gl_FragDepth = gl_FragCoord.z / 2;
}
