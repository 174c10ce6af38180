# A pointer in address space 270 (__ptr32) has the 32 bits that the data layout gives it.
# refused: address space 270
cat > in.ll <<'E'
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
@v = global { ptr addrspace(270), i32 } { ptr addrspace(270) null, i32 42 }
E
echo 'extern int v[2]; int main(void) { return v[1] != 42; }' > m.c
$BACKEND in.ll -o out.o
gcc m.c out.o -o t
./t
