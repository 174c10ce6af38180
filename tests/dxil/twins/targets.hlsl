// ps_6_0
struct Targets { float4 glow : SV_Target2; float4 colour : SV_Target0; float2 motion : sv_target7; };

Targets main(float4 position : SV_Position, float4 c : COLOR) {
  Targets t;
  t.glow = c;
  t.colour = c.wzyx;
  t.motion = position.xy;
  return t;
}
