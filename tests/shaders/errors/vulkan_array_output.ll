; only scalars and vectors pass between stages
target triple = "spirv-unknown-vulkan1.3-vertex"

@FRAME0 = external addrspace(8) global [16 x float], !spirv.Decorations !0 ; here

define void @main() "hlsl.shader"="vertex" {
  store <16 x float> zeroinitializer, ptr addrspace(8) @FRAME0
  ret void
}

!0 = !{!1}
!1 = !{i32 30, i32 0}
