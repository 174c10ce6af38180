; cannot call through a pointer
target triple = "spirv64"

define spir_kernel void @k(ptr addrspace(1) %p) {
  %f = load ptr, ptr addrspace(1) %p
  call spir_func void %f() ; here
  ret void
}
