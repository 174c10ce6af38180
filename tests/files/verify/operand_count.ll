; compile: -O0
; error: G_FTAN cannot have 1 results and 2 operands
define float @f(float %x) {
  %y = call float @llvm.tan.f32(float %x, float %x)
  ret float %y
}
