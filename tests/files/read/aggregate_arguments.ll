; Each scalar of an aggregate argument has its offset, so a convention can tell where each aggregate starts.
; compile: --stop-after read
; check: function @sum
; check: %0:i32, %1:i8 member(0), %2:f64 member(8), %3:i16 member(16), %4:i16 member(18), %5:i64 member(0), %6:i64 = G_ENTRY
; check: function @main
; check: G_CALL
; check: member(0)
; check: member(8)
; check: member(16)
; check: member(18)
; check: member(0)
; check: unnamed member(0)
; check: unnamed member(4)
define i64 @sum(i32 %before, { i8, double, [2 x i16] } %mixed, [1 x i64] %single, i64 %after) {
  %byte = extractvalue { i8, double, [2 x i16] } %mixed, 0
  %real = extractvalue { i8, double, [2 x i16] } %mixed, 1
  %half = extractvalue { i8, double, [2 x i16] } %mixed, 2, 1
  %word = extractvalue [1 x i64] %single, 0
  %a = zext i32 %before to i64
  %b = zext i8 %byte to i64
  %c = fptosi double %real to i64
  %d = zext i16 %half to i64
  %ab = add i64 %a, %b
  %cd = add i64 %c, %d
  %ef = add i64 %word, %after
  %abcd = add i64 %ab, %cd
  %all = add i64 %abcd, %ef
  ret i64 %all
}

define void @variadic(i32 %count, ...) {
  ret void
}

define i32 @main() {
  %all = call i64 @sum(i32 1, { i8, double, [2 x i16] } { i8 2, double 4.0, [2 x i16] [i16 99, i16 8] }, [1 x i64] [i64 16], i64 32)
  call void (i32, ...) @variadic(i32 2, [2 x float] zeroinitializer)
  %wrong = icmp ne i64 %all, 63
  %status = zext i1 %wrong to i32
  ret i32 %status
}
