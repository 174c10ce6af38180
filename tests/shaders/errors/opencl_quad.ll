; has no way to compute G_FADD on f128
target triple = "spirv64"

define spir_kernel void @k(ptr addrspace(1) %p) {
  %x = load fp128, ptr addrspace(1) %p
  %y = fadd fp128 %x, %x ; here
  store fp128 %y, ptr addrspace(1) %p
  ret void
}
