; Operands that clang writes from ordinary C: a double in "r", a long in "x", four "Q" registers with %h, and alternatives.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i64 @double_in_r(double %x) {
  %r = call i64 asm "movq $1, $0", "=r,r,~{dirflag},~{fpsr},~{flags}"(double %x)
  ret i64 %r
}
define i64 @long_in_x(i64 %x) {
  %r = call i64 asm "movq $1, $0", "=r,x,~{dirflag},~{fpsr},~{flags}"(i64 %x)
  ret i64 %r
}
define i32 @fourth_q(i32 %x) {
  %r = call {i32, i32, i32, i32} asm "xchgb ${3:b}, ${3:h}", "=Q,=Q,=Q,=Q,0,1,2,3,~{dirflag},~{fpsr},~{flags}"(i32 0, i32 0, i32 0, i32 %x)
  %v = extractvalue {i32, i32, i32, i32} %r, 3
  ret i32 %v
}
define i64 @alternatives(i64 %x) {
  %slot = alloca i64
  call void asm "movq $1, $0", "=*r|m,m|r,~{dirflag},~{fpsr},~{flags}"(ptr elementtype(i64) %slot, i64 %x)
  %r = load i64, ptr %slot
  ret i64 %r
}
