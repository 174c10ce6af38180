; needs the library routine `__atomic_load`
target triple = "spirv64"

define spir_kernel void @k(ptr addrspace(1) %p) {
  %x = load atomic i32, ptr addrspace(1) %p seq_cst, align 2 ; here
  ret void
}
