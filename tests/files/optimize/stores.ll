; compile: -O2 --passes stores --stop-after combine
; check: function @overtaken
; check: function @seen_by_a_call
; check: G_CONSTANT 33
; check: function @seen_through_another_pointer
; check: G_CONSTANT 44
; not: 11
; not: 22
declare void @look()

define void @overtaken(ptr %p, i64 %at) {
  %unread = alloca [4 x i32]
  %cell = getelementptr i32, ptr %unread, i64 %at
  store i32 11, ptr %cell
  store i32 22, ptr %p
  store i64 0, ptr %p
  ret void
}

define void @seen_by_a_call(ptr %p) {
  store i32 33, ptr %p
  call void @look()
  store i32 0, ptr %p
  ret void
}

define i32 @seen_through_another_pointer(ptr %p, ptr %q) {
  store i32 44, ptr %p
  %seen = load i32, ptr %q
  store i32 0, ptr %p
  ret i32 %seen
}
