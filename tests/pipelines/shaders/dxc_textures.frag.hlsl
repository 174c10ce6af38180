[[vk::binding(0)]] Texture1DArray<float2> lines;
[[vk::binding(1)]] Texture2D plane;
[[vk::binding(2)]] Texture2DArray<float3> planes;
[[vk::binding(3)]] Texture3D<float> volume;
[[vk::binding(4)]] TextureCubeArray cubes;
[[vk::binding(5)]] Texture2DMS<int4> samples;
[[vk::binding(6)]] SamplerState plain;
[[vk::binding(7)]] SamplerComparisonState comparing;
[[vk::binding(8)]] Buffer<uint2> texels;
[[vk::binding(9)]] [[vk::combinedImageSampler]] Texture2D joined;
[[vk::binding(9)]] [[vk::combinedImageSampler]] SamplerState joinedSampler;
[[vk::binding(0, 1)]] Texture2D many[];
[[vk::binding(10)]] [[vk::input_attachment_index(0)]] SubpassInput earlier;
struct Targets { float4 colours[7] : SV_Target0; int4 numbers : SV_Target7; };
Targets main([[vk::location(0)]] float4 at : AT, float4 position : SV_Position) {
    Targets t;
    float4 p = at * 3 - 1;
    int2 pixel = position.xy;
    t.colours[0] = float4(lines.Sample(plain, p.xy, 1), volume.SampleBias(plain, p.xyz, 0.5), volume.Load(int4(pixel / 2, 1, 1)));
    t.colours[1] = plane.SampleGrad(plain, p.xy, float2(0.1, 0), float2(0, 0.1), int2(1, -1)) + 2 * cubes.SampleLevel(plain, p, 1);
    t.colours[2] = plane.GatherGreen(plain, p.xy, int2(1, 0), int2(0, 2), pixel % 3, int2(-1, -1)) + 2 * planes.GatherBlue(plain, p.xyz);
    t.colours[3] = plane.GatherCmp(comparing, p.xy, at.z) + 2 * float4(plane.SampleCmp(comparing, p.xy, at.z),
        cubes.SampleCmpLevelZero(comparing, p, at.w), plane.CalculateLevelOfDetail(plain, p.xy * 2), plane.CalculateLevelOfDetailUnclamped(plain, p.xy * 30));
    t.colours[4] = joined.Sample(joinedSampler, p.xy) + 2 * plane.mips[1][pixel / 2] + 4 * earlier.SubpassLoad();
    t.colours[5] = many[NonUniformResourceIndex(pixel.x % 5)].SampleLevel(plain, p.xy, 0);
    uint width, height, layers, levels, count;
    planes.GetDimensions(1, width, height, layers, levels);
    t.colours[6] = float4(width, height, layers, levels);
    samples.GetDimensions(width, height, count);
    t.numbers = samples.Load(pixel, 2, int2(0, 1)) + 256 * int4(texels[pixel.x], count, height);
    return t;
}
