; The wrapper lacks AVX2, so the operation can only be inlined once the wrapper has been.
; compile: -O2 --stop-after combine
; check: function @with
; check: G_MUL
; check: G_MUL
; check: function @without
; check: G_CALL
; not: function @wrapper
; not: function @only_once
define internal void @square(ptr %p) "target-features"="+avx2" {
  %x = load <8 x i32>, ptr %p
  %y = mul <8 x i32> %x, %x
  store <8 x i32> %y, ptr %p
  ret void
}

define internal void @only_once(ptr %p) "target-features"="+avx2" {
  call void @square(ptr %p)
  ret void
}

define internal void @wrapper(ptr %p) alwaysinline {
  call void @square(ptr %p)
  call void @only_once(ptr %p)
  ret void
}

define void @with(ptr %p) "target-features"="+avx2" {
  call void @wrapper(ptr %p)
  ret void
}

define void @without(ptr %p) {
  call void @square(ptr %p)
  ret void
}
