// Multiplies two 32 by 32 matrices in tiles of 8 by 8.
// groups: 16 of 64
// buffer: f32 1024
// buffer: f32 1024
// buffer: f32 1024
// buffer: words 32 as val
#define TILE 8
kernel void matmul(global const float *a, global const float *b, global float *c, uint n) {
  local float left[TILE][TILE], right[TILE][TILE];
  uint x = get_local_id(0) % TILE, y = get_local_id(0) / TILE;
  uint row = get_group_id(0) / (n / TILE) * TILE + y, column = get_group_id(0) % (n / TILE) * TILE + x;
  float sum = 0;
  for (uint start = 0; start < n; start += TILE) {
    left[y][x] = a[row * n + start + x];
    right[y][x] = b[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint k = 0; k < TILE; k++)
      sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}
