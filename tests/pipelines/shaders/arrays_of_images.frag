#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform sampler2D combined[3];
layout(binding = 1) uniform texture2D fixedImages[4];
layout(binding = 2) uniform sampler samplers[2];
layout(set = 1, binding = 0) uniform texture2D unbounded[];
layout(push_constant) uniform Push { int which; } push;
layout(location = 0) in vec2 at;
layout(location = 0) out vec4 colours[3];
void main() {
    int n = int(gl_FragCoord.x) + int(gl_FragCoord.y) / 2;
    colours[0] = textureLod(combined[nonuniformEXT(n % 3)], at * 3, 0) + 2 * texture(combined[2], at * 3);
    colours[1] = texture(sampler2D(fixedImages[push.which], samplers[push.which & 1]), at * 3);
    colours[2] = textureLod(nonuniformEXT(sampler2D(unbounded[nonuniformEXT(n % 7)], samplers[1])), at, 0);
}
