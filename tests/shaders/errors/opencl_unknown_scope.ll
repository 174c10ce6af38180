; the scope `agent` is not supported
target triple = "spirv64"

define spir_kernel void @k() {
  fence syncscope("agent") acquire ; here
  ret void
}
