; this call of `odd` is recursive
target triple = "spirv-unknown-vulkan1.3-compute"

define internal spir_func void @even() {
  call spir_func void @odd()
  ret void
}

define internal spir_func void @odd() {
  call spir_func void @odd() ; here
  ret void
}

define void @main() #0 {
  call spir_func void @even()
  ret void
}

attributes #0 = { "hlsl.numthreads"="1,1,1" "hlsl.shader"="compute" }
