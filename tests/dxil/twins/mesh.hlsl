// vs_6_0, vs_6_6, vs_6_8
cbuffer Camera : register(b0) { float4 rows[2]; };
StructuredBuffer<float4> tints : register(t1);

struct Varyings {
  float4 position : SV_Position;
  float2 uv : TEXCOORD0;
  float3 normal : NORMAL;
  float fog : TEXCOORD2;
  nointerpolation float4 tint : COLOR1;
  uint instance : TEXCOORD4;
  int side : SIDE;
};

Varyings main(float3 place : POSITION, float2 uv : TEXCOORD0, float4 unused : TANGENT, int side : SIDE,
              uint vertex : SV_VertexID, uint instance : SV_InstanceID) {
  Varyings result;
  result.position = rows[0] * place.xyzz + rows[1];
  result.uv = uv;
  result.normal = place;
  result.fog = uv.y;
  result.tint = tints[vertex >> 20 & 15];
  result.instance = instance;
  result.side = side;
  return result;
}
