; LLVM takes the halves of a vector through integers of their size.
define void @parts(ptr %from, ptr %to) {
  %whole = load <8 x float>, ptr %from, align 4
  %halves = bitcast <8 x float> %whole to <2 x i128>
  %high = extractelement <2 x i128> %halves, i64 1
  %a = bitcast i128 %high to <4 x float>
  store <4 x float> %a, ptr %to, align 4
  %number = bitcast <8 x float> %whole to i256
  %low = trunc i256 %number to i128
  %b = bitcast i128 %low to <8 x i16>
  %to.b = getelementptr i8, ptr %to, i64 16
  store <8 x i16> %b, ptr %to.b, align 4
  %shifted = lshr i256 %number, 128
  %upper = trunc i256 %shifted to i128
  %c = bitcast i128 %upper to <2 x double>
  %to.c = getelementptr i8, ptr %to, i64 32
  store <2 x double> %c, ptr %to.c, align 4
  %askew = lshr i256 %number, 32
  %middle = trunc i256 %askew to i128
  %d = bitcast i128 %middle to <4 x i32>
  %to.d = getelementptr i8, ptr %to, i64 48
  store <4 x i32> %d, ptr %to.d, align 4
  ret void
}
