; a loop that the optimizer has deleted
target triple = "spirv-unknown-vulkan1.3-compute"

@count = addrspace(3) global i32 0

define void @main() "hlsl.shader"="compute" "hlsl.numthreads"="4,1,1" {
  %lanes = call i32 @llvm.spv.wave.active.countbits(i1 true) [ "convergencectrl"(token poison) ] ; here
  store i32 %lanes, ptr addrspace(3) @count
  ret void
}
