; What clang makes of "+rm" and "+g": an indirect output with an input tied to it.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i32 @plus_rm(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  call void asm "addl $$3, $0", "=*rm,0,~{dirflag},~{fpsr},~{flags}"(ptr elementtype(i32) %slot, i32 %x)
  %r = load i32, ptr %slot
  ret i32 %r
}
define i32 @plus_g(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  call void asm "negl $0", "=*imr,0,~{dirflag},~{fpsr},~{flags}"(ptr elementtype(i32) %slot, i32 %x)
  %r = load i32, ptr %slot
  ret i32 %r
}
