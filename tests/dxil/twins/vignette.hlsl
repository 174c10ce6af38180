// ps_6_0, ps_6_7
StructuredBuffer<float4> palette : register(t0);

float4 main(float4 position : SV_Position, float2 uv : TEXCOORD0, float3 tint : TEXCOORD1) : SV_Target {
  float shade = saturate(1 - dot(uv, uv));
  return float4(tint * shade, position.y) + palette[uint(position.x * 16)];
}
