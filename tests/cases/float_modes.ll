; The floating-point modes and environment, as the C library has them.
define i64 @get_modes() {
  %modes = call i64 @llvm.get.fpmode.i64()
  ret i64 %modes
}
define void @set_modes(i64 %modes) {
  call void @llvm.set.fpmode.i64(i64 %modes)
  ret void
}
define void @reset_modes() {
  call void @llvm.reset.fpmode()
  ret void
}
define void @set_rounding(i32 %mode) {
  call void @llvm.set.rounding(i32 %mode)
  ret void
}
define void @get_environment(ptr %to) {
  %environment = call i256 @llvm.get.fpenv.i256()
  store i256 %environment, ptr %to, align 1
  ret void
}
define void @set_environment(ptr %from) {
  %environment = load i256, ptr %from, align 1
  call void @llvm.set.fpenv.i256(i256 %environment)
  ret void
}
define void @reset_environment() {
  call void @llvm.reset.fpenv()
  ret void
}
declare i64 @llvm.get.fpmode.i64()
declare void @llvm.set.fpmode.i64(i64)
declare void @llvm.reset.fpmode()
declare void @llvm.set.rounding(i32)
declare i256 @llvm.get.fpenv.i256()
declare void @llvm.set.fpenv.i256(i256)
declare void @llvm.reset.fpenv()
