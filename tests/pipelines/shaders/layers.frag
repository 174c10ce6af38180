#version 450
#extension GL_ARB_shader_stencil_export : require
layout(location = 0) out ivec2 place;
layout(depth_greater) out float gl_FragDepth;
void main() { place = ivec2(gl_Layer, gl_ViewportIndex) + 500; gl_FragStencilRefARB = int(gl_FragCoord.x); gl_FragDepth = 0.75; }
