// vs_6_1, ps_6_1, vs_6_5, ps_6_5
struct Varyings { float4 position : SV_Position; float3 colour : TEXCOORD0; nointerpolation float shade : TEXCOORD1; };
#if __SHADER_TARGET_STAGE == __SHADER_STAGE_VERTEX
Varyings main(float4 place : TEXCOORD0) {
  Varyings result = {place, place.zyx, place.w};
  return result;
}
#else
float4 main(Varyings input) : SV_Target { return float4(input.colour, input.shade); }
#endif
