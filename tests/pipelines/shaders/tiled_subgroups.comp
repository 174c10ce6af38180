#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 4, local_size_y = 8) in;
layout(binding = 0) buffer Words { uint words[]; };
void main() {
    uint group = gl_WorkGroupID.x + 3 * gl_WorkGroupID.y;
    words[32 * group + gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID] = 10 * gl_NumSubgroups + subgroupMax(gl_SubgroupID);
}
