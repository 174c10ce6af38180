; Nothing here may be merged, forwarded or dropped.
; compile: -O2 --stop-after combine
; check: function @volatile
; check: volatile G_STORE
; check: volatile G_STORE
; check: volatile G_LOAD
; check: volatile G_LOAD
; check: function @acquire
; check: = G_LOAD
; check: G_ATOMIC_LOAD
; check: G_ATOMIC_LOAD
; check: = G_LOAD
; check: function @release
; check: G_STORE
; check: G_FENCE
; check: G_STORE
; check: function @strict
; check: strict G_FDIV
; check: strict G_FDIV
; check: function @class_under_fast_math
; check: G_IS_FPCLASS
; check: function @flags
; check: :f32 = G_FMUL
; check: function @returns_twice
; check: G_STORE
; check: G_CALL
; check: G_STORE
; check: G_LOAD
; check: function @not_optimized
; check: G_STORE
; check: G_LOAD
declare i32 @_setjmp(ptr) returns_twice
declare void @jump()

define void @volatile() {
  %slot = alloca i32
  store volatile i32 1, ptr %slot
  store volatile i32 1, ptr %slot
  %one = load volatile i32, ptr %slot
  %other = load volatile i32, ptr %slot
  ret void
}

define i32 @acquire(ptr %data, ptr %flag) {
  %before = load i32, ptr %data
  %one = load atomic i32, ptr %flag acquire, align 4
  %other = load atomic i32, ptr %flag acquire, align 4
  %after = load i32, ptr %data
  %change = sub i32 %after, %before
  ret i32 %change
}

define void @release(ptr %data) {
  store i32 1, ptr %data
  fence release
  store i32 2, ptr %data
  ret void
}

define void @strict(float %x) strictfp {
  %one = call float @llvm.experimental.constrained.fdiv.f32(float %x, float %x, metadata !"round.dynamic", metadata !"fpexcept.strict")
  %other = call float @llvm.experimental.constrained.fdiv.f32(float %x, float %x, metadata !"round.dynamic", metadata !"fpexcept.strict")
  ret void
}

define i1 @class_under_fast_math(float %x) {
  %slot = alloca float
  %square = fmul fast float %x, %x
  store float %square, ptr %slot
  %loaded = load float, ptr %slot
  %is_special = call i1 @llvm.is.fpclass.f32(float %loaded, i32 519)
  ret i1 %is_special
}

define float @flags(float %x) {
  %loose = fmul fast float %x, %x
  %exact = fmul float %x, %x
  %sum = fadd float %loose, %exact
  ret float %sum
}

define i32 @returns_twice(ptr %buffer) {
  %slot = alloca i32
  store i32 1, ptr %slot
  %again = call i32 @_setjmp(ptr %buffer)
  %is_first = icmp eq i32 %again, 0
  br i1 %is_first, label %first, label %second
first:
  store i32 2, ptr %slot
  call void @jump()
  unreachable
second:
  %last = load i32, ptr %slot
  ret i32 %last
}

define i32 @not_optimized() noinline optnone {
  %slot = alloca i32
  store i32 1, ptr %slot
  %one = load i32, ptr %slot
  ret i32 %one
}
