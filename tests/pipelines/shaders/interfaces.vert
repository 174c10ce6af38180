#version 460
layout(location = 0) in vec4 position;
layout(location = 1) in mat3x2 frame;
layout(location = 5) in ivec2 numbers[2];
layout(location = 9) in float unused;
layout(location = 10) in uint kind;
struct Inner { vec2 pair; float list[2]; };
layout(location = 0) out mat2x3 matrix;
layout(location = 2) out Block { vec3 smoothed; flat ivec2 numbers; noperspective vec2 straight; Inner inner; } block;
layout(location = 8, component = 0) out vec2 left;
layout(location = 8, component = 3) out float right;
layout(location = 9) out vec4 unread;
layout(location = 12) out float row[3];
layout(location = 20) flat out ivec4 counts;
out gl_PerVertex { invariant vec4 gl_Position; float gl_PointSize; float gl_ClipDistance[2]; float gl_CullDistance[1]; };
void main() {
    gl_Position = vec4(position.xy * 1.5, 0.5 + position.z / 4, 1) * (1.5 + position.z);
    gl_PointSize = 1;
    matrix = transpose(frame);
    block.smoothed = position.zyx;
    block.numbers = numbers[kind % 2] - 2;
    block.straight = frame[kind % 3];
    block.inner = Inner(frame[1], float[](position.x, frame[2].y));
    left = position.yx;
    left.x += 1;
    right = left.x * 2;
    unread = position;
    for (int at = 0; at < 3; at++) row[at] = position[at] + gl_InstanceIndex;
    counts = ivec4(gl_VertexIndex, gl_InstanceIndex, gl_BaseVertex + 10 * gl_BaseInstance, gl_DrawID);
    gl_ClipDistance[0] = position.x + 0.4;
    gl_ClipDistance[1] = 0.6 - position.y;
    gl_CullDistance[0] = gl_VertexIndex < 6 ? -1 : 1;
}
