#version 450
#extension GL_EXT_multiview : require
// state: multiview
// not run as Dxil: the translator takes every view to be 0
layout(location = 0) in vec4 position;
void main() { gl_Position = vec4(position.xy * 2 + 0.3 * gl_ViewIndex, 0.5, 1); }
