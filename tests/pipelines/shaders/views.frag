#version 450
#extension GL_EXT_multiview : require
layout(early_fragment_tests) in;
layout(location = 0) out int view;
void main() { view = gl_ViewIndex + 500; if (gl_FragCoord.x < 5) discard; }
