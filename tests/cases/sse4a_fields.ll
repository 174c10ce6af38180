; The bit fields of SSE4a, which are computed without its instructions.
define i64 @extract(i64 %x, i64 %field) "target-features"="+sse4a" {
  %a = insertelement <2 x i64> poison, i64 %x, i32 0
  %b = insertelement <2 x i64> zeroinitializer, i64 %field, i32 0
  %bytes = bitcast <2 x i64> %b to <16 x i8>
  %r = call <2 x i64> @llvm.x86.sse4a.extrq(<2 x i64> %a, <16 x i8> %bytes)
  %low = extractelement <2 x i64> %r, i32 0
  ret i64 %low
}
define i64 @extract_27_at_11(i64 %x) "target-features"="+sse4a" {
  %a = insertelement <2 x i64> poison, i64 %x, i32 0
  %r = call <2 x i64> @llvm.x86.sse4a.extrqi(<2 x i64> %a, i8 27, i8 11)
  %low = extractelement <2 x i64> %r, i32 0
  ret i64 %low
}
define i64 @insert(i64 %x, i64 %y, i64 %field) "target-features"="+sse4a" {
  %a = insertelement <2 x i64> poison, i64 %x, i32 0
  %half = insertelement <2 x i64> poison, i64 %y, i32 0
  %b = insertelement <2 x i64> %half, i64 %field, i32 1
  %r = call <2 x i64> @llvm.x86.sse4a.insertq(<2 x i64> %a, <2 x i64> %b)
  %low = extractelement <2 x i64> %r, i32 0
  ret i64 %low
}
define i64 @insert_16_at_12(i64 %x, i64 %y) "target-features"="+sse4a" {
  %a = insertelement <2 x i64> poison, i64 %x, i32 0
  %b = insertelement <2 x i64> poison, i64 %y, i32 0
  %r = call <2 x i64> @llvm.x86.sse4a.insertqi(<2 x i64> %a, <2 x i64> %b, i8 16, i8 12)
  %low = extractelement <2 x i64> %r, i32 0
  ret i64 %low
}
declare <2 x i64> @llvm.x86.sse4a.extrq(<2 x i64>, <16 x i8>)
declare <2 x i64> @llvm.x86.sse4a.extrqi(<2 x i64>, i8, i8)
declare <2 x i64> @llvm.x86.sse4a.insertq(<2 x i64>, <2 x i64>)
declare <2 x i64> @llvm.x86.sse4a.insertqi(<2 x i64>, <2 x i64>, i8, i8)
