; this call of `odd` is recursive
target triple = "spirv64"

define internal spir_func void @even() {
  call spir_func void @odd()
  ret void
}

define internal spir_func void @odd() {
  call spir_func void @odd() ; here
  ret void
}

define spir_kernel void @k() {
  call spir_func void @even()
  ret void
}
