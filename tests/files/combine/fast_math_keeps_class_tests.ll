; Each promise of "no NaN" is broken here, and each test still sees the NaN.
define i1 @on_the_test(float %x) {
  %c = call nnan ninf i1 @llvm.is.fpclass.f32(float %x, i32 3)
  ret i1 %c
}

define i1 @on_the_function(float %x) "no-nans-fp-math"="true" {
  %c = call i1 @llvm.isnan.f32(float %x)
  ret i1 %c
}

define i1 @on_the_producer(float %x) {
  %y = fmul fast float %x, 2.0
  %c = call i1 @llvm.is.fpclass.f32(float %y, i32 3)
  ret i1 %c
}

define i1 @on_the_argument(float nofpclass(nan inf) %x) {
  %c = call i1 @llvm.is.fpclass.f32(float %x, i32 3)
  ret i1 %c
}

define i32 @main() {
  %a = call i1 @on_the_test(float 0x7FF8000000000000)
  %b = call i1 @on_the_function(float 0x7FF8000000000000)
  %c = call i1 @on_the_producer(float 0x7FF8000000000000)
  %d = call i1 @on_the_argument(float 0x7FF8000000000000)
  %ab = and i1 %a, %b
  %cd = and i1 %c, %d
  %all = and i1 %ab, %cd
  %status = select i1 %all, i32 0, i32 1
  ret i32 %status
}
