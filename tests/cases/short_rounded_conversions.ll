; Rust's `_mm_cvtepi64_pd` and `_mm256_cvtepu64_ps` name the current rounding, as only the forms of 512 bits need to.
define void @convert(ptr %from, ptr %doubles, ptr %singles) {
  %two = load <2 x i64>, ptr %from, align 8
  %signed = call <2 x double> @llvm.x86.avx512.sitofp.round.v2f64.v2i64(<2 x i64> %two, i32 4)
  store <2 x double> %signed, ptr %doubles, align 8
  %four = load <4 x i64>, ptr %from, align 8
  %unsigned = call <4 x float> @llvm.x86.avx512.uitofp.round.v4f32.v4i64(<4 x i64> %four, i32 4)
  store <4 x float> %unsigned, ptr %singles, align 4
  ret void
}
declare <2 x double> @llvm.x86.avx512.sitofp.round.v2f64.v2i64(<2 x i64>, i32)
declare <4 x float> @llvm.x86.avx512.uitofp.round.v4f32.v4i64(<4 x i64>, i32)
