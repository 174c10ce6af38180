; An atomic access may be less aligned than its size. It then goes to libatomic's generic routines, since cmpxchg16b faults.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @get(ptr %p, ptr %out) "target-features"="+cx16" {
  %v = load atomic i128, ptr %p seq_cst, align 8
  store i128 %v, ptr %out, align 8
  ret void
}
define void @bump(ptr %p) "target-features"="+cx16" {
  %old = atomicrmw add ptr %p, i128 1 seq_cst, align 8
  ret void
}
define void @get_baseline(ptr %p, ptr %out) {
  %v = load atomic i128, ptr %p seq_cst, align 8
  store i128 %v, ptr %out, align 8
  ret void
}
