#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
// not run: lavapipe fails on 16-bit values between stages
layout(location = 0) in vec4 position;
layout(location = 0) out f16vec2 halves;
layout(location = 1) flat out i16vec2 shorts;
void main() { gl_Position = vec4(position.xy * 2, 0.5, 1); halves = f16vec2(position.zx); shorts = i16vec2(-gl_VertexIndex, 7); }
