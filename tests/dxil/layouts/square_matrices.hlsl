// Each column starts a row, and a scalar may share the last.
// groups: 1
// buffer: f32 128 as ubo
// buffer: f32 16
cbuffer Constants : register(b0) { float first; matrix<float, 3, 3> m; float after; matrix<float, 4, 4> full; matrix<float, 3, 3> pair[2]; };
RWStructuredBuffer<float> result : register(u1);

[numthreads(2, 1, 1)]
void main(uint i : SV_GroupIndex) {
  result[4 * i] = m[1][2] + first;
  result[4 * i + 1] = after + full[2][i];
  result[4 * i + 2] = m[i][i + 1];
  result[4 * i + 3] = pair[i][2][1];
}
