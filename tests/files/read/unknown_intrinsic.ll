; compile: -O0
; error: `llvm.teleport.i32` is not supported
; error: unknown_intrinsic.ll:5:17
define i32 @f(i32 %x) {
  %y = call i32 @llvm.teleport.i32(i32 %x)
  ret i32 %y
}
