// Calls instances on buffers. The input has, for each call, the instance's number, a size and that many bytes.
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

extern void (*const gisel_instances[])(void *);

int main(void) {
  static _Alignas(64) unsigned char buffer[1 << 16];
  uint32_t head[2];
  while (fread(head, sizeof head, 1, stdin) == 1 && fread(buffer, head[1], 1, stdin) == 1) {
    alarm(60);
    gisel_instances[head[0]](buffer);
    // What was written before a crash tells which call crashed.
    if (write(1, buffer, head[1]) != head[1]) return 1;
  }
  return 0;
}
