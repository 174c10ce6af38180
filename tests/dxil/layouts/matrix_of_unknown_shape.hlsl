// Four floats may be one column, two or four.
// refused: `m` has a matrix of 4 elements
// groups: 1
// buffer: f32 128 as ubo
// buffer: f32 16
cbuffer Constants : register(b0) { matrix<float, 2, 2> m; float after; };
RWStructuredBuffer<float> result : register(u1);

[numthreads(2, 1, 1)]
void main(uint i : SV_GroupIndex) {
  result[i] = m[0][1] + after;
}
