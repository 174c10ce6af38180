; Prints tan(1), and whether tan(inf) is a NaN.
@format = private constant [35 x i8] c"tan(1) = %f, isnan(tan(inf)) = %d\0A\00"

declare i32 @printf(ptr, ...)

define i32 @main() {
  %tangent = call double @llvm.tan.f64(double 1.0)
  %invalid = call double @llvm.tan.f64(double 0x7FF0000000000000)
  %is_nan = call i1 @llvm.is.fpclass.f64(double %invalid, i32 3)
  %answer = zext i1 %is_nan to i32
  call i32 (ptr, ...) @printf(ptr @format, double %tangent, i32 %answer)
  ret i32 0
}
