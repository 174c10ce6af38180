// One step of 128 bodies under gravity, a tile of 32 at a time.
// groups: 4
// buffer: f32 1024
// buffer: f32 1024
struct Body {
  float4 place; // The mass is in w.
  float4 velocity;
};
StructuredBuffer<Body> before : register(t0);
RWStructuredBuffer<Body> after : register(u1);
groupshared float4 tile[32];

float3 pull(float3 here, float4 other) {
  float3 r = other.xyz - here;
  float inverse = rsqrt(dot(r, r) + 0.25f);
  return r * (abs(other.w) * inverse * inverse * inverse);
}

[numthreads(32, 1, 1)]
void main(uint3 id : SV_DispatchThreadID, uint i : SV_GroupIndex) {
  Body body = before[id.x];
  float3 force = 0;
  for (uint start = 0; start < 128; start += 32) {
    tile[i] = before[start + i].place;
    GroupMemoryBarrierWithGroupSync();
    for (uint j = 0; j < 32; j++)
      force += pull(body.place.xyz, tile[j]);
    GroupMemoryBarrierWithGroupSync();
  }
  body.velocity.xyz += force * 0.01f;
  body.place.xyz += body.velocity.xyz * 0.01f;
  after[id.x] = body;
}
