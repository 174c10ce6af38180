// cs_6_0, cs_6_6
Texture2D<float> heights : register(t0);
RWTexture2D<float4> image : register(u1);
SamplerState nearest : register(s2);

[numthreads(4, 4, 1)]
void main(uint3 id : SV_DispatchThreadID) {
  float height = heights.SampleLevel(nearest, image[id.xy].xy, 0);
  image[id.xy] = float4(image[id.xy].wzy, height);
}
