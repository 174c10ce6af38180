// ps_6_0, ps_6_3, ps_6_7
Texture2D<float4> albedo : register(t0);
Texture2D<uint4> marks : register(t1);
SamplerState nearest : register(s2);

struct Targets {
  float4 colour : SV_Target0;
  uint2 id : SV_Target2;
  float depth : SV_Depth;
};

Targets main(float4 position : SV_Position, float2 uv : TEXCOORD0, float3 normal : NORMAL, float fog : TEXCOORD2,
             uint instance : TEXCOORD4, bool is_front : SV_IsFrontFace) {
  float4 colour = albedo.Sample(nearest, uv);
  if (fog > 0.75f)
    discard;
  clip(uv.x - 0.125f);
  Targets result;
  result.colour = is_front ? colour : albedo.SampleLevel(nearest, uv.yx, 0);
  result.id = uint2(instance, marks.Load(int3(position.xy * 8, 0)).z);
  result.depth = fog + ddx_coarse(uv.x) + ddy_fine(fog) + (ddx_fine(uv.y) + ddy_coarse(uv.x));
  return result;
}
