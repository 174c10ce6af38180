// dxc: -fvk-use-dx-layout -enable-16bit-types
struct Body { float3 position; half2 small; row_major float2x3 frame; uint tags[2]; };
[[vk::binding(0)]] cbuffer Constants { float first; float3 second; float list[3]; float tail; float4x3 turn; };
[[vk::binding(1)]] StructuredBuffer<Body> given;
[[vk::binding(2)]] RWStructuredBuffer<Body> bodies;
[[vk::binding(3)]] RWByteAddressBuffer bytes;
[[vk::binding(4)]] RWTexture2D<uint> counts;
[[vk::binding(5)]] RWBuffer<float4> texels;
[[vk::binding(6)]] [[vk::counter_binding(7)]] AppendStructuredBuffer<uint> appended;
[[vk::binding(8)]] RWTexture3D<float2> volume;
[[vk::binding(9)]] RWStructuredBuffer<float4> reals;
struct Push { uint count; float scale; };
[[vk::push_constant]] Push push;
[[vk::constant_id(4)]] const uint STEP = 3;
groupshared float4 tile[4][4];
[numthreads(4, 4, 1)]
void main(uint3 id : SV_DispatchThreadID, uint3 local : SV_GroupThreadID, uint index : SV_GroupIndex) {
    uint n = id.x + 12 * id.y, old, size, stride;
    Body body = given[n];
    tile[local.x][local.y] = float4(mul(body.frame, second), list[n % 3], tail);
    GroupMemoryBarrierWithGroupSync();
    body.position = mul(tile[local.y][local.x], turn) * first;
    body.tags[n % 2] += STEP;
    bodies[n] = body;
    given.GetDimensions(size, stride);
    bytes.Store4(64 * n, uint4(WaveActiveSum(n), WavePrefixCountBits(n % 3 == 0), WaveReadLaneAt(n, 1), size + stride));
    bytes.Store4(64 * n + 16, uint4(WaveActiveBitXor(n * 7), firstbithigh(n * 5), countbits(n), f32tof16(n / 4.0)));
    bytes.Store4(64 * n + 32, uint4(dot4add_u8packed(n * 0x1020304, 0x85828183, n), dot4add_i8packed(n * 0x1020304, 0x85828183, 5),
        pack_clamp_s8(int4(n, -n, n * 9, 3) * 2), dot(int3(id), int3(3, -5, 7))));
    bytes.Store<uint16_t3>(64 * n + 48, uint16_t3(id) + bytes.Load<uint16_t>(64 * n + 60));
    bytes.InterlockedAdd(8000, n, old);
    InterlockedMax(counts[id.xy % 3], n * push.count);
    texels[n] = lerp(texels[n], saturate(tile[0][1]), push.scale);
    appended.Append(7);
    volume[id] += body.small;
    reals[n] = float4(fmod(n - 30.5, first * 7), rcp(first), WaveActiveMax(body.position.x), lit(first, tail, 2).z);
}
