// vs_6_0
struct Corner { float4 position : SV_Position; float4 tint : COLOR1; float3 normal : NORMAL; };

Corner main(float3 p : POSITION, float3 n : NORMAL, float4 tint : Blend_weight12, float2 shift : SV_Position) {
  Corner result = {p + n, shift.x + shift.y, tint, n};
  return result;
}
