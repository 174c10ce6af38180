; "zero-call-used-regs"="all-gpr" clears the scratch registers that hold no result before the function returns.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i64 @mix(i64 %a, i64 %b) "zero-call-used-regs"="all-gpr" {
  %r = xor i64 %a, %b
  ret i64 %r
}
