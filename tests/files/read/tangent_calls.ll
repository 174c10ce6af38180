; A call of `tan` is the opcode only if it cannot set errno and may be taken for the builtin.
; compile: --stop-after read
; check: function @pure
; check: f32 = G_FTAN
; check: f64 = G_FTAN
; check: f80 = G_FTAN
; check: function @sets_errno
; check: G_CALL
; check: function @no_builtin
; check: G_CALL
; check: function @constrained
; check: strict G_FTAN
declare float @tanf(float)
declare double @tan(double)
declare x86_fp80 @tanl(x86_fp80)

define void @pure(float %a, double %b, x86_fp80 %c) {
  call float @tanf(float %a) memory(none)
  call double @tan(double %b) memory(none)
  call x86_fp80 @tanl(x86_fp80 %c) memory(none)
  ret void
}

define double @sets_errno(double %x) {
  %y = call double @tan(double %x) memory(errnomem: write)
  ret double %y
}

define double @no_builtin(double %x) {
  %y = call double @tan(double %x) nobuiltin memory(none)
  ret double %y
}

define double @constrained(double %x) strictfp {
  %y = call double @llvm.experimental.constrained.tan.f64(double %x, metadata !"round.dynamic", metadata !"fpexcept.strict")
  ret double %y
}
