# Atomics that are not aligned, or are wider than any instruction, go to libatomic and work across a cache line.
for row in 'i16 1' 'i32 2' 'i64 4' 'i128 8' 'i256 32'; do
  set -- $row
  cat <<E
define i32 @try_$1(ptr %p, i1 %again) "target-features"="+cx16" {
entry:
  store atomic $1 5, ptr %p release, align $2
  %a = atomicrmw add ptr %p, $1 3 seq_cst, align $2
  br i1 %again, label %more, label %end
more:
  %b = atomicrmw umax ptr %p, $1 20 acq_rel, align $2
  %c = atomicrmw xchg ptr %p, $1 30 monotonic, align $2
  %missed = cmpxchg ptr %p, $1 29, $1 1 release acquire, align $2
  %hit = cmpxchg weak ptr %p, $1 30, $1 40 seq_cst monotonic, align $2
  %seen = extractvalue { $1, i1 } %missed, 0
  %wrote = extractvalue { $1, i1 } %hit, 1
  %one = zext i1 %wrote to $1
  %bc = add $1 %b, %c
  %bcs = add $1 %bc, %seen
  %all = add $1 %bcs, %one
  br label %end
end:
  %old = phi $1 [ %a, %entry ], [ %all, %more ]
  %now = load atomic $1, ptr %p acquire, align $2
  %sum = add $1 %old, %now
  %wide = zext $1 %sum to i512
  %r = trunc i512 %wide to i32
  ret i32 %r
}
E
done > in.ll
cat >> in.ll <<'E'
define double @floats(ptr %p) {
  store atomic double 1.5, ptr %p seq_cst, align 1
  %old = atomicrmw fadd ptr %p, double 2.0 seq_cst, align 1
  %new = load atomic double, ptr %p seq_cst, align 1
  %r = fmul double %old, %new
  ret double %r
}
E
cat > m.c <<'E'
#define TRY(type, offset) ({ int try_##type(char *, int); try_##type(line + offset, 0) != 5 + 8 || try_##type(line + offset, 1) != 8 + 20 + 30 + 1 + 40; })
_Alignas(64) char line[128];
double floats(char *);
int main(void) { return TRY(i16, 63) || TRY(i32, 62) || TRY(i64, 60) || TRY(i128, 56) || TRY(i256, 32) || floats(line + 61) != 5.25; }
E
$BACKEND in.ll -o out.o
objdump -d out.o > listing
not grep -E 'lock|xchg .*\(' listing
gcc m.c out.o -latomic -o t
./t
