#version 450
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_EXT_demote_to_helper_invocation : require
layout(binding = 0) uniform sampler2D plane;
layout(binding = 1) buffer Marks { uint marks[]; };
layout(location = 0) in vec4 at;
layout(location = 0) out vec4 colours[4];
void main() {
    vec4 curved = at * at.yzwx * 20;
    colours[0] = vec4(subgroupQuadSwapHorizontal(curved.x), subgroupQuadSwapVertical(curved.y), subgroupQuadSwapDiagonal(curved.z),
        subgroupQuadBroadcast(curved.w, 2));
    colours[1] = vec4(dFdxFine(curved.x), dFdyFine(curved.y), dFdxCoarse(at.z), dFdyCoarse(at.w)) * 10;
    ivec2 p = ivec2(gl_FragCoord.xy);
    if ((p.x + 2 * p.y) % 5 == 0) demote;
    marks[p.x + 16 * p.y] = 77;
    subgroupMemoryBarrierBuffer();
    float helps = float(helperInvocationEXT());
    colours[2] = vec4(fwidth(at.x) * 10, fwidthCoarse(at.y) * 10, fwidthFine(curved.z), subgroupQuadSwapHorizontal(helps));
    colours[3] = texture(plane, at.xy * 3);
}
