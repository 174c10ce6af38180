// vs_6_0, vs_6_7
cbuffer View : register(b0) { float4 scale; };
struct Corner { float4 position : SV_Position; float2 uv : TEXCOORD0; float3 tint : TEXCOORD1; };

Corner main(float2 corner : TEXCOORD0, float2 uv : TEXCOORD1, float3 tint : TEXCOORD2) {
  Corner result = {corner * scale.zw + scale.xy, 0, 1, uv, tint * uv.x};
  return result;
}
