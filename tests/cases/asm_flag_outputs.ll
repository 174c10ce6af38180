; Several flag outputs of one statement all read the flags that it left.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i32 @flags(i64 %a, i64 %b) {
  %f = call {i8, i8, i8, i8} asm "cmpq $5, $4", "={@ccz},={@ccc},={@ccl},={@cco},r,r,~{dirflag},~{fpsr},~{flags}"(i64 %a, i64 %b)
  %z = extractvalue {i8, i8, i8, i8} %f, 0
  %c = extractvalue {i8, i8, i8, i8} %f, 1
  %l = extractvalue {i8, i8, i8, i8} %f, 2
  %o = extractvalue {i8, i8, i8, i8} %f, 3
  %v0 = insertelement <4 x i8> poison, i8 %z, i32 0
  %v1 = insertelement <4 x i8> %v0, i8 %c, i32 1
  %v2 = insertelement <4 x i8> %v1, i8 %l, i32 2
  %v3 = insertelement <4 x i8> %v2, i8 %o, i32 3
  %r = bitcast <4 x i8> %v3 to i32
  ret i32 %r
}
define i32 @int_flag(i64 %a, i64 %b) {
  %f = call i32 asm "cmpq $2, $1", "={@ccc},r,r,~{dirflag},~{fpsr},~{flags}"(i64 %a, i64 %b)
  ret i32 %f
}
define i64 @long_flag(i64 %a, i64 %b) {
  %f = call i64 asm "cmpq $2, $1", "={@ccz},r,r,~{dirflag},~{fpsr},~{flags}"(i64 %a, i64 %b)
  ret i64 %f
}
