// ps_6_2 -enable-16bit-types, ps_6_6 -enable-16bit-types
RWStructuredBuffer<uint> hits : register(u1);

half2 main(half2 a : TEXCOORD0, float b : TEXCOORD1, half c : TEXCOORD2, uint16_t d : TEXCOORD3) : SV_Target1 {
  hits[0] = d;
  return half2(a.y + c, b);
}
