; names render target 0, but has the location 1
target triple = "spirv-unknown-vulkan1.3-pixel"

@SV_Target0 = external addrspace(8) global <4 x float>, !spirv.Decorations !0 ; here

define void @main() "hlsl.shader"="pixel" {
  store <4 x float> zeroinitializer, ptr addrspace(8) @SV_Target0
  ret void
}

!0 = !{!1}
!1 = !{i32 30, i32 1}
