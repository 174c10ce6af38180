; the builtin `frobnicate` is not supported
target triple = "spirv64"

declare spir_func i32 @_Z10frobnicatei(i32)

define spir_kernel void @k(ptr addrspace(1) %p) {
  %x = call spir_func i32 @_Z10frobnicatei(i32 1) ; here
  store i32 %x, ptr addrspace(1) %p
  ret void
}
