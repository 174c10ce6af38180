#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 16) in;
layout(binding = 0) buffer Words { uvec4 words[]; };
layout(binding = 1) buffer Reals { vec4 reals[]; };
uint at;
void put(uvec4 value) { words[at++] = value; }
void main() {
    uint n = gl_GlobalInvocationID.x + 48 * gl_GlobalInvocationID.y, lane = gl_SubgroupInvocationID;
    at = 20 * n;
    uint u = n * 2654435761u >> 7;
    int x = int(u << 9);
    float f = reals[n].x;
    put(uvec4(gl_SubgroupSize, lane, gl_NumSubgroups, gl_SubgroupID));
    put(uvec4(gl_SubgroupEqMask.x, gl_SubgroupLtMask.x, gl_SubgroupLeMask.x, gl_SubgroupGtMask.x & 15));
    put(uvec4(subgroupAdd(u), subgroupMul(u | 1), subgroupMin(u), subgroupMax(x)));
    put(uvec4(subgroupAnd(u | 0xf0f0), subgroupOr(u), subgroupXor(u), subgroupAnd(u != 0)));
    put(uvec4(subgroupInclusiveAdd(u), subgroupExclusiveAdd(u), subgroupInclusiveMul(u | 1), subgroupExclusiveMul(u | 1)));
    put(uvec4(subgroupInclusiveMin(x), subgroupExclusiveMax(u), subgroupInclusiveXor(u), subgroupExclusiveAnd(u)));
    put(uvec4(subgroupClusteredAdd(u, 2), subgroupClusteredMax(x, 4), subgroupClusteredOr(u, 1), subgroupXor(x < 0)));
    put(uvec4(subgroupShuffle(u, lane ^ 3), subgroupShuffleXor(u, 1), subgroupBroadcast(u, 2), subgroupBroadcastFirst(u)));
    uint up = subgroupShuffleUp(u, 1), down = subgroupShuffleDown(u, 2);
    put(uvec4(lane > 0 ? up : 0, lane + 2 < gl_SubgroupSize ? down : 0, subgroupAllEqual(n / 16), subgroupAllEqual(uvec2(1, n))));
    uvec4 ballot = subgroupBallot(x < 0) | uvec4(2, 0, 0, 0);
    put(ballot);
    put(uvec4(subgroupBallotBitCount(ballot), subgroupBallotInclusiveBitCount(ballot), subgroupBallotExclusiveBitCount(ballot),
        subgroupInverseBallot(ballot)));
    put(uvec4(subgroupBallotFindLSB(ballot), subgroupBallotFindMSB(ballot), subgroupBallotBitExtract(ballot, 3), subgroupElect()));
    put(subgroupAdd(uvec4(u, n, 1, lane)));
    subgroupBarrier();
    if (u % 3 != 0) put(uvec4(subgroupAdd(u), subgroupAll(x < 0), subgroupAny(x < 0), subgroupInclusiveMax(u)));
    else put(uvec4(subgroupElect(), subgroupBroadcastFirst(n), subgroupExclusiveAdd(1u), 0));
    for (uint turn = 0;; turn++) {
        if (subgroupBroadcastFirst(u % 3) == u % 3) { put(uvec4(turn)); break; }
    }
    reals[n] = vec4(subgroupAdd(f), subgroupInclusiveMul(f), subgroupMin(f), subgroupInclusiveMax(f));
}
