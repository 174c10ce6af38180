#version 450
// state: dual
layout(location = 0) in vec4 at;
layout(location = 0, index = 0) out vec4 colour;
layout(location = 0, index = 1) out vec4 factor;
void main() { colour = at; factor = at.wzyx * 0.9; }
