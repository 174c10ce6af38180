// A particle system: packed structs, a cbuffer with several kinds of members, and parameters outside any cbuffer.
// groups: 2
// buffer: f32 16
// buffer: f32 832
// buffer: f32 64
struct Particle { float4 position; float4 velocity; float2 size; float age; float spin; float mass; };
cbuffer Frame : register(b0) {
  float3 gravity;
  float dt;
  float2 bounds;
  float drag;
  float4 wind;
};
RWStructuredBuffer<Particle> particles : register(u1);
RWStructuredBuffer<float> energy : register(u2);

void bounce(inout float x, inout float speed, float limit) {
  if (abs(x) > limit) {
    x = clamp(x, -limit, limit);
    speed *= -0.5f;
  }
}

[numthreads(32, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
  Particle p = particles[id.x];
  p.velocity.xyz += (gravity + wind.xyz * wind.w - p.velocity.xyz * drag) * dt;
  p.position += p.velocity * dt;
  float3 at = p.position.xyz, speed = p.velocity.xyz;
  float x = at.x, dx = speed.x, y = at.y, dy = speed.y;
  bounce(x, dx, abs(bounds.x));
  bounce(y, dy, abs(bounds.y));
  p.position.xyz = float3(x, y, at.z);
  p.velocity.xyz = float3(dx, dy, speed.z);
  p.size = lerp(p.size, p.size.yx, saturate(p.age).xx);
  p.age += dt;
  if (p.age > 1.5f)
    p = particles[id.x];
  particles[id.x] = p;
  particles[id.x].size.y += p.spin;
  energy[id.x] = 0.5f * p.mass * dot(p.velocity, p.velocity);
}
