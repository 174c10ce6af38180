; An empty statement still moves a value: through one named register, or into an indirect output that it is tied to.
; clang writes these for "=a"(y) : "a"(x), and for "=g"(y) : "0"(x).
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i64 @same_register(i64 %x) {
  %r = call i64 asm "", "={ax},{ax},~{dirflag},~{fpsr},~{flags}"(i64 %x)
  ret i64 %r
}
define i64 @tied_to_indirect(i64 %x) {
  %slot = alloca i64
  store i64 0, ptr %slot
  call void asm "", "=*imr,0,~{dirflag},~{fpsr},~{flags}"(ptr elementtype(i64) %slot, i64 %x)
  %r = load i64, ptr %slot
  ret i64 %r
}
