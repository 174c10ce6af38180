// Atomics of OpenCL 1 and of C11, on global and local memory, and the functions of a whole work-group.
// groups: 4 of 16
// buffer: u32 64
// buffer: words 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
// buffer: u32 256
kernel void atomics(global const uint *in, global uint *totals, global uint *out) {
  local uint bins[8], staged[16];
  local atomic_int lowest;
  size_t own = get_local_id(0), i = get_global_id(0);
  if (own < 8)
    bins[own] = 0;
  if (own == 0)
    atomic_init(&lowest, INT_MAX);
  event_t copied = async_work_group_copy(staged, in + 16 * get_group_id(0), 16, 0);
  wait_group_events(1, &copied);
  barrier(CLK_LOCAL_MEM_FENCE);
  uint x = staged[15 - own];
  atomic_inc(&bins[x & 7]);
  atomic_fetch_min_explicit(&lowest, (int)x, memory_order_relaxed, memory_scope_work_group);
  work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (own < 8)
    atomic_add(&totals[own], bins[own]);
  atomic_max(&totals[8], x);
  atomic_min((global int *)&totals[9], (int)x);
  atomic_xor(&totals[10], x);
  atomic_or(&totals[11], 1 << (x & 15));
  atomic_sub(&totals[12], x);
  atomic_dec(&totals[13]);
  for (uint seen = totals[14], found; (found = atomic_cmpxchg(&totals[14], seen, as_uint(as_float(seen) + (x & 7)))) != seen;)
    seen = found;
  global atomic_uint *counter = (global atomic_uint *)&totals[15];
  for (uint seen = atomic_load(counter); !atomic_compare_exchange_strong(counter, &seen, seen + 3);)
    ;
  atomic_fetch_add_explicit(counter + 1, x, memory_order_acq_rel, memory_scope_device);
  atomic_store_explicit(counter + 2, 5, memory_order_release, memory_scope_device);
  atomic_xchg((global float *)&totals[18], 1.5f);
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  out[4 * i] = atomic_load_explicit(&lowest, memory_order_relaxed, memory_scope_work_group);
  out[4 * i + 1] = get_global_size(0) + 100 * get_num_groups(0) + 1000 * get_local_size(x & 3) + 100000 * get_work_dim();
  out[4 * i + 2] = get_global_linear_id() + 100 * get_local_linear_id() + get_global_offset(0) + get_global_id(1);
}
