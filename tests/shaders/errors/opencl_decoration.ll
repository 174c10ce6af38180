; has the decoration [21]
target triple = "spirv64"

@flag = addrspace(1) global i32 0, !spirv.Decorations !0 ; here

define spir_kernel void @k() {
  store i32 1, ptr addrspace(1) @flag
  ret void
}

!0 = !{!1}
!1 = !{i32 21}
