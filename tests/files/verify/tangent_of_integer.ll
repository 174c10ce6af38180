; compile: -O0
; error: G_FTAN needs a type that is Float, not i32
; error: tangent_of_integer.ll:5:3
define i32 @f(i32 %x) {
  %y = call i32 @llvm.tan.i32(i32 %x)
  ret i32 %y
}
