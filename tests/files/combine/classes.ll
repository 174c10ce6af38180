; compile: -O2 --stop-after combine
; check: function @never_signalling
; check: i1 = G_CONSTANT 0
; check: function @nan_only_from_nan_or_infinity
; check: i1 = G_CONSTANT 0
; check: function @merged
; check: G_IS_FPCLASS %0, 519
; check: function @idiom
; check: G_IS_FPCLASS %0, 516
define i1 @never_signalling(double %x) {
  %y = call double @llvm.tan.f64(double %x)
  %c = call i1 @llvm.is.fpclass.f64(double %y, i32 1)
  ret i1 %c
}

define i1 @nan_only_from_nan_or_infinity(i16 %n) {
  %x = sitofp i16 %n to double
  %y = call double @llvm.tan.f64(double %x)
  %c = call i1 @llvm.isnan.f64(double %y)
  ret i1 %c
}

define i1 @merged(float %x) {
  %nan = call i1 @llvm.is.fpclass.f32(float %x, i32 3)
  %infinite = call i1 @llvm.is.fpclass.f32(float %x, i32 516)
  %c = or i1 %nan, %infinite
  ret i1 %c
}

define i1 @idiom(float %x) {
  %size = call float @llvm.fabs.f32(float %x)
  %c = fcmp oeq float %size, 0x7FF0000000000000
  ret i1 %c
}
