// The exclusive prefix sums of each run of 128 numbers, by a sweep up a tree and one down it.
// groups: 3 of 64
// buffer: u32 384
// buffer: u32 3
// buffer: u32 128 as local
kernel void prefix_sum(global uint *data, global uint *totals, local uint *tree) {
  uint i = get_local_id(0), size = 2 * get_local_size(0), stride = 1;
  vstore2(vload2(get_global_id(0), data), i, tree);
  for (uint active = size / 2; active > 0; active >>= 1, stride <<= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < active)
      tree[stride * (2 * i + 2) - 1] += tree[stride * (2 * i + 1) - 1];
  }
  if (i == 0) {
    totals[get_group_id(0)] = tree[size - 1];
    tree[size - 1] = 0;
  }
  for (uint width = 1; width < size; width <<= 1) {
    stride >>= 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < width) {
      uint a = stride * (2 * i + 1) - 1, b = a + stride, carried = tree[a];
      tree[a] = tree[b];
      tree[b] += carried;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  vstore2(vload2(i, tree), get_global_id(0), data);
}
