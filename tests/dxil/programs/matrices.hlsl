// Matrices, which clang keeps as long vectors.
// groups: 1
// buffer: f32 32
RWStructuredBuffer<float4> rows : register(u0);

[numthreads(4, 1, 1)]
void main(uint i : SV_GroupIndex) {
  matrix<float, 2, 2> a = matrix<float, 2, 2>(rows[i].x, rows[i].y, rows[i].z, rows[i].w), b = a + a;
  b[i & 1][i >> 1] = 7;
  b = b * 3.0f - a;
  rows[i + 4] = float4(b[0][0], b[0][1], b[1][0], b[1][1]);
}
