#version 450
// state: multisampled
layout(location = 0) in vec4 position;
layout(location = 0) out vec4 values[4];
void main() { gl_Position = vec4(position.xy * 2, 0.5, 1); for (int at = 0; at < 4; at++) values[at] = position.yzxw * (at + 5); }
