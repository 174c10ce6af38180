; LLVM's optimizer has left its mark, so the other passes run only on request.
; compile: -O2 --stop-after combine
; check: G_LOAD
; compile: -O2 --passes all --stop-after combine
; not: G_LOAD
define i32 @seen(ptr %p) local_unnamed_addr nofree nosync {
  store i32 1, ptr %p
  %one = load i32, ptr %p
  ret i32 %one
}
