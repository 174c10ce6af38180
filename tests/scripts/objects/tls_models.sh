# Each model of thread-local storage has its own relocation, and reaches the same variables as gcc's code does.
cat > in.c <<'E'
extern _Thread_local int theirs;
_Thread_local int ours = 2;
static _Thread_local int hidden[4];
int f(int i) { hidden[i] += 30; return theirs + ours + hidden[1]; }
E
cat > m.c <<'E'
#include <pthread.h>
_Thread_local int theirs;
int f(int);
static void *run(void *p) { theirs = 10; return (void *)(long)f(1); }
int main(void) { pthread_t t; void *r; pthread_create(&t, 0, run, 0); pthread_join(t, &r); return r != (void *)42 || run(0) != r; }
E
for pair in global-dynamic:TLSGD local-dynamic:'TLS[GL]D' initial-exec:GOTTPOFF local-exec:TPOFF32; do
  for plt in -fplt -fno-plt; do
    clang-22 -O2 -fPIC $plt -ftls-model=${pair%:*} -S -emit-llvm in.c
    $BACKEND in.ll -o out.o
    readelf -rW out.o | grep "${pair#*:}"
    $BACKEND in.ll --emit asm -o out.s
    for form in out.o out.s '-static out.o' '-fuse-ld=lld -B/usr/lib/llvm-22/bin out.o'; do gcc m.c $form -pthread -o t && ./t; done
    if [ ${pair%:*} != local-exec ]; then gcc -shared out.o -o out.so && gcc m.c ./out.so -pthread -o t && ./t; fi
  done
done
