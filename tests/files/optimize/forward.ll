; compile: -O2 --passes forward --stop-after combine
; check: function @past_another_field
; check: G_RETURN %1
; check: function @past_another_pointer
; check: G_LOAD
; check: function @from_a_constant
; check: G_CONSTANT 30
@table = internal constant [3 x i32] [i32 10, i32 20, i32 30]

define i32 @past_another_field(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %next = getelementptr i32, ptr %p, i64 1
  store i32 0, ptr %next
  %y = load i32, ptr %p
  ret i32 %y
}

define i32 @past_another_pointer(ptr %p, i32 %x, ptr %q) {
  store i32 %x, ptr %p
  store float 0.0, ptr %q
  %y = load i32, ptr %p
  ret i32 %y
}

define i32 @from_a_constant() {
  %y = load i32, ptr getelementptr (i32, ptr @table, i64 2)
  ret i32 %y
}
