// Vectors of three in structured buffers: read, written, copied, cleared and picked by a condition.
// groups: 1
// buffer: f32 48
// buffer: f32 16
// buffer: f32 12
struct Particle { float3 position; float mass; float2 uv; };
RWStructuredBuffer<Particle> particles : register(u0);
RWStructuredBuffer<float> result : register(u1);
RWStructuredBuffer<float3> points : register(u2);

[numthreads(2, 1, 1)]
void main(uint i : SV_GroupIndex) {
  result[4 * i] = particles[i].mass;
  result[4 * i + 1] = i == 0 ? particles[i].mass : particles[i].position.z;
  Particle own = particles[i];
  own.position = points[i];
  own.uv.y += 1;
  particles[2 + i] = own;
  particles[4 + i] = (Particle)0;
  points[2 + i] = particles[i].position.zyx;
}
