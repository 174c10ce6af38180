// Typed buffers of each width, their sizes, and loads outside them.
// groups: 1
// buffer: f32 32
// buffer: u32 48
// buffer: u32 64
// buffer: f32 16
// buffer: u32 16
Buffer<float2> points : register(t0);
RWBuffer<int3> cells : register(u1);
RWBuffer<uint4> quads : register(u2);
RWBuffer<float> lengths : register(u3);
StructuredBuffer<uint> picks : register(t4);

[numthreads(16, 1, 1)]
void main(uint i : SV_GroupIndex) {
  uint count;
  points.GetDimensions(count);
  float2 p = points.Load(count - 1 - i) + points[i + 8];
  cells[i] = int3(p * 100, cells[i].z >> 4);
  uint4 quad = quads[i];
  quad[picks.Load(i) & 3] = count;
  quads[i] = quad;
  lengths[i] += length(p);
}
