// A little of everything that a flag may change: calls, switches, buffers, copies, floats and thread-local variables.
int printf(const char *, ...);
int from_cpp(int);

struct Record { long fields[6]; };
static _Thread_local int visits;
_Thread_local int shared_visits = 1;
int zeros[20000], started;
const char *const names[] = {"even", "odd"};
volatile double half = 0.5;

__attribute__((constructor)) static void start(void) { started = 7; }
__attribute__((noinline)) void fill(char *buffer, int n) { for (int i = 0; i < n; i++) buffer[i] = 'a' + i; }
__attribute__((noinline)) void copy(struct Record *to, const struct Record *from) { *to = *from; }
static int twice(int x) { return 2 * x; }
int (*volatile pointer)(int) = twice;

__attribute__((noinline)) int choose(int x) {
  char buffer[64];
  switch (x) {
  case 0: fill(buffer, 64); return buffer[5];
  case 1: return ++visits;
  case 2: return ++shared_visits;
  case 3: return pointer(x) + 1;
  case 4: return zeros[x * 1000] += started;
  case 5: return from_cpp(x);
  case 6: return x * half;
  case 99: __builtin_trap();
  }
  return -1;
}

int main(void) {
  struct Record first = {{1, 2, 3, 4, 5, 6}}, second;
  copy(&second, &first);
  for (int x = 0; x < 8; x++) printf("%s %d %ld\n", names[x & 1], choose(x), second.fields[x % 6]);
  return 0;
}
