// Twelve floats may take three rows or four.
// refused: `after` is read behind a matrix
// groups: 1
// buffer: f32 128 as ubo
// buffer: f32 16
cbuffer Constants : register(b0) { matrix<float, 3, 4> m; float after; };
RWStructuredBuffer<float> result : register(u1);

[numthreads(2, 1, 1)]
void main(uint i : SV_GroupIndex) {
  result[i] = after;
}
