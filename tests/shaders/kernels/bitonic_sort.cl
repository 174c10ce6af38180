// Sorts each run of 64 keys.
// groups: 4 of 64
// buffer: u32 256
void order(local uint *low, local uint *high) {
  uint least = min(*low, *high);
  *high = max(*low, *high);
  *low = least;
}

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void bitonic_sort(global uint *keys) {
  local uint run[64];
  uint i = get_local_id(0);
  run[i] = keys[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint size = 2; size <= get_local_size(0); size <<= 1) {
    for (uint distance = size >> 1; distance > 0; distance >>= 1) {
      uint partner = i ^ distance;
      if (partner > i)
        order(run + (i & size ? partner : i), run + (i & size ? i : partner));
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }
  keys[get_global_id(0)] = run[i];
}
