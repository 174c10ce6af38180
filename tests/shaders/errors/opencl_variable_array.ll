; G_DYN_STACKALLOC
target triple = "spirv64"

define spir_kernel void @k(i32 %n) {
  %a = alloca i32, i32 %n ; here
  store volatile i32 1, ptr %a
  ret void
}
