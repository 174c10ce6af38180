# Each literal and each constant expression has the bytes that llc gives it, in a variable and as an operand.
cat > list <<'E'
i32 s0xFF
i32 s0x0F
i32 s0x00
i64 s0x7F00
i8 s0x1FF
i128 s0x80000000000000000
i32 u0xFF
i16 u0x12345
i8 255
i8 -200
i64 18446744073709551615
i128 -170141183460469231731687303715884105728
i64 ptrtoint (ptr inttoptr (i32 -1 to ptr) to i64)
i64 ptrtoint (ptr inttoptr (i8 s0x80 to ptr) to i64)
i64 ptrtoint (ptr inttoptr (i1 true to ptr) to i64)
ptr inttoptr (i128 -2 to ptr)
ptr inttoptr (i16 trunc (i64 -65537 to i16) to ptr)
ptr inttoptr (i32 add (i32 -1, i32 2) to ptr)
ptr inttoptr (i8 sub (i8 0, i8 1) to ptr)
ptr inttoptr (i32 ptrtoint (ptr inttoptr (i64 -1 to ptr) to i32) to ptr)
i32 xor (i32 -1, i32 u0xF0)
ptr getelementptr (i32, ptr null, i8 255)
ptr getelementptr (i32, ptr null, i32 4294967295)
ptr getelementptr (i32, ptr null, i1 true)
ptr getelementptr ({ i8, [4 x i24] }, ptr null, i16 u0xFFFF, i32 1, i8 3)
float 0x7FF4000000000000
float 0x36A0000000000000
double +1.5e+3
half 0xH7C01
half 1.5
bfloat 0xR7F81
fp128 0xL00000000000000014000000000000000
fp128 0xL4000
fp128 0xL0000000000000001
fp128 0xL00000000000000014000
x86_fp80 0xK4000C000000000000000
x86_fp80 0xK0000C0
<4 x i4> <i4 1, i4 -1, i4 s0x3, i4 7>
<8 x i1> <i1 true, i1 false, i1 1, i1 -1, i1 0, i1 0, i1 0, i1 1>
<2 x i24> <i24 -2, i24 3>
<2 x ptr> <ptr inttoptr (i32 -1 to ptr), ptr null>
<4 x i16> splat (i16 s0xF)
E
awk '{ print "@v" NR " = global " $0 ", section \"values\", align 32"; stores = stores "  store " $0 ", ptr getelementptr ([32 x i8], ptr @stored, i64 " NR ")\n" }
  END { print "@stored = global [2048 x i8] zeroinitializer, section \"values\", align 32\ndefine void @store() {\n" stores "  ret void\n}" }' list > in.ll
cat > m.c <<'E'
#include <stdio.h>
extern unsigned char __start_values[], __stop_values[];
void store(void);
int main(void) { store(); for (int i = 0; i < __stop_values - __start_values; i++) printf(i % 32 == 31 ? "%02x\n" : "%02x", __start_values[i]); }
E
llc-22 -relocation-model=pic -filetype=obj in.ll -o llc.o
$BACKEND in.ll -o out.o
gcc m.c llc.o -o expected
gcc m.c out.o -o t
./expected > lines
./t | diff lines -
printf '@x = global i8 0\n@v = global ptr inttoptr (i32 ptrtoint (ptr @x to i32) to ptr)\n' > bad.ll
refuses 'a linker cannot compute' $BACKEND bad.ll -o bad.o
