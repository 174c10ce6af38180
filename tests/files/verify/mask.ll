; compile: -O0
; error: from 0 to 1023 for `mask`, not 1024
define i1 @f(float %x) {
  %y = call i1 @llvm.is.fpclass.f32(float %x, i32 1024)
  ret i1 %y
}
