#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(location = 0) in f16vec2 halves;
layout(location = 1) flat in i16vec2 shorts;
layout(location = 0) out vec4 colour;
void main() { colour = vec4(halves, shorts); }
