; compile: -O2 --passes inline --stop-after combine
; check: function @kept
; check: function @replaceable
; check: function @recursive
; check: function @pinned
; check: function @main
; check: volatile G_CALL
; check: G_GLOBAL_VALUE @kept
; check: G_GLOBAL_VALUE @replaceable
; check: G_GLOBAL_VALUE @recursive
; not: function @small
; not: function @unused
; not: function @only_for_unused
@llvm.used = appending global [1 x ptr] [ptr @pinned]

define internal i32 @small(i32 %x) {
  %y = add i32 %x, 1
  ret i32 %y
}

define internal i32 @kept(i32 %x) noinline {
  ret i32 %x
}

define weak i32 @replaceable(i32 %x) {
  ret i32 %x
}

define internal i32 @recursive(i32 %x) alwaysinline {
  %is_done = icmp eq i32 %x, 0
  br i1 %is_done, label %done, label %again
again:
  %less = sub i32 %x, 1
  %y = call i32 @recursive(i32 %less)
  ret i32 %y
done:
  ret i32 0
}

define internal void @pinned() {
  ret void
}

define internal void @only_for_unused() noinline {
  ret void
}

define internal void @unused() {
  call void @only_for_unused()
  ret void
}

define internal i32 @kept_at_its_call(i32 %x) {
  ret i32 %x
}

define i32 @main() {
  %zero = call i32 @kept_at_its_call(i32 0) noinline
  %one = call i32 @small(i32 %zero)
  %two = call i32 @small(i32 %one)
  %a = call i32 @kept(i32 %two)
  %b = call i32 @replaceable(i32 %a)
  %status = call i32 @recursive(i32 %b)
  ret i32 %status
}
