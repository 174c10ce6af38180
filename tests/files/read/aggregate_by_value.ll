; compile: --stop-after read
; error: a byval argument is a pointer
; error: aggregate_by_value.ll:7:16
declare void @g({ ptr })

define void @f({ ptr } %x) {
  call void @g({ ptr } byval(i64) %x)
  ret void
}
