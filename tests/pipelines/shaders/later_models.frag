#version 450
layout(binding = 0) uniform sampler2DShadow depths;
layout(binding = 1) uniform usampler2D numbers;
layout(location = 0) in vec4 at;
layout(location = 0) out vec4 colour;
layout(location = 1) out uvec4 number;
void main() {
    colour = vec4(textureLod(depths, at.xyz, 1), texture(depths, at.xyz, 1), textureGrad(depths, at.xyw, vec2(0.1, 0), vec2(0, 0.1)), 1);
    number = textureLod(numbers, at.xy, 1);
}
