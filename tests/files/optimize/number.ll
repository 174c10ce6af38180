; compile: -O2 --passes number --stop-after combine
; check: function @twice
; check: %1:f64 = G_FTAN %0
; check: G_FADD %1, %1
; check: function @constant_branch
; check: function @repeated_check
; check: function @checked_twice
; check: G_TRAP
; check: G_UNREACHABLE
; check: function @masked
; not: G_CALL
declare void @never()

define double @twice(double %x) {
  %one = call double @llvm.tan.f64(double %x)
  %other = call double @llvm.tan.f64(double %x)
  %sum = fadd double %one, %other
  ret double %sum
}

define void @constant_branch() {
  %six = mul i32 2, 3
  %is_six = icmp eq i32 %six, 6
  br i1 %is_six, label %end, label %dead
dead:
  call void @never()
  br label %end
end:
  ret void
}

define void @repeated_check(i32 %x) {
  %is_small = icmp ult i32 %x, 10
  br i1 %is_small, label %again, label %end
again:
  %is_large = icmp ugt i32 %x, 20
  br i1 %is_large, label %dead, label %end
dead:
  call void @never()
  br label %end
end:
  ret void
}

define void @checked_twice(i32 %x) {
  %is_outside = icmp ugt i32 %x, 9
  br i1 %is_outside, label %trap, label %again
trap:
  call void @llvm.trap()
  br label %again
again:
  br i1 %is_outside, label %dead, label %end
dead:
  call void @never()
  br label %end
end:
  ret void
}

define void @masked(i64 %x) {
  %index = and i64 %x, 255
  %is_outside = icmp ult i64 1023, %index
  br i1 %is_outside, label %dead, label %end
dead:
  call void @never()
  br label %end
end:
  ret void
}
