// One step of 128 bodies under gravity, a tile of 32 at a time.
// groups: 4 of 32
// buffer: f32 1024
// buffer: f32 1024
typedef struct {
  float4 place; // The mass is in w.
  float4 velocity;
} Body;

float3 pull(float3 here, float4 other) {
  float3 r = other.xyz - here;
  float inverse = rsqrt(dot(r, r) + 0.25f);
  return r * (fabs(other.w) * inverse * inverse * inverse);
}

kernel void nbody(global const Body *before, global Body *after) {
  local float4 tile[32];
  Body body = before[get_global_id(0)];
  float3 force = 0;
  for (uint start = 0; start < get_global_size(0); start += 32) {
    tile[get_local_id(0)] = before[start + get_local_id(0)].place;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint j = 0; j < 32; j++)
      force += pull(body.place.xyz, tile[j]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  body.velocity.xyz += force * 0.01f;
  body.place.xyz += body.velocity.xyz * 0.01f;
  after[get_global_id(0)] = body;
}
