; does not say which input or output this is
target triple = "dxil-pc-shadermodel6.6-pixel"

declare float @llvm.dx.load.input.f32(i32, i32, i32, i8, i32) ; here

define void @main() "hlsl.shader"="pixel" {
  %x = call float @llvm.dx.load.input.f32(i32 4, i32 0, i32 0, i8 0, i32 poison)
  ret void
}
