// The functions of a whole work-group, and the checked casts of generic pointers.
// groups: 2 of 4
// buffer: words 5 -3 9 1 2 2 -7 4
// buffer: words 0 0 0 0 0 0 0 0
// expect 1: 90095 90092 90101 90102 -70058 -70056 -70063 -70059
kernel void collectives(global const int *in, global int *out) {
  int x = in[get_global_id(0)];
  int sum = work_group_scan_inclusive_add(x) + 10 * work_group_reduce_add(x) + work_group_reduce_min(x) * 10;
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  int *any = out + get_global_id(0);
  *to_global(any) = sum + 10000 * work_group_broadcast(x, 2);
}
