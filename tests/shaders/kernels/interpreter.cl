// A bytecode interpreter with gotos, and Duff's device.
// groups: 1 of 32
// buffer: u32 512
kernel __attribute__((reqd_work_group_size(32, 1, 1))) void interpreter(global uint *memory) {
  global uint *own = memory + 16 * get_global_id(0);
  global const uchar *code = (global const uchar *)own;
  ulong stack[4] = {1, 2, 3, 4};
  uint top = 0, fuel = 60, pc = 0;
  if (*code & 1)
    goto skip;
next:
  if (!fuel--)
    goto done;
  switch (code[pc++ & 31] % 11) {
  case 0: stack[++top & 3] = code[pc & 31];
  case 1: goto skip;
  case 2: case 7: stack[top & 3] *= stack[(top + 1) & 3] | 1; break;
  case 3: top--;
  default: stack[top & 3] += pc; break;
  case 5: if (stack[top & 3] & 4) pc -= 5; break;
  case 6: if (stack[0] % 13 == 0) goto done;
  }
  switch (stack[top & 3] >> 1 & 0x300000003) {
  case 0x100000001: top += 2;
  case 2: goto next;
  }
skip:
  pc++;
  goto next;
done:;
  uint count = 1 + (fuel & 7), rounds = (count + 3) / 4;
  global uint *to = own + 8;
  switch (count % 4) {
  case 0: do { *to++ = stack[0];
  case 3:      *to++ = stack[1] >> 7;
  case 2:      *to++ = stack[2] >> 32;
  case 1:      *to++ = stack[3] + pc;
          } while (--rounds);
  }
}
