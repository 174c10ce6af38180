#version 450
layout(input_attachment_index = 0, binding = 0) uniform subpassInput colours;
layout(input_attachment_index = 1, binding = 1) uniform usubpassInput numbers;
layout(location = 0) out vec4 colour;
layout(location = 1) out uvec2 number;
void main() { colour = subpassLoad(colours).wzyx; number = subpassLoad(numbers).zw + 1; }
