#version 450
// state: multisampled
layout(input_attachment_index = 0, binding = 0) uniform subpassInputMS colours;
layout(location = 0) out vec4 colour;
void main() { colour = subpassLoad(colours, 1) - subpassLoad(colours, 2); }
