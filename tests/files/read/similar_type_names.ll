; A type whose name starts with that of the type before it has its own layout.
; compile: --stop-after read
; check: G_CONSTANT 2
; check: G_CONSTANT 8
; check: G_CONSTANT 4
%pair = type { i16, i16 }
%pair.1 = type { i64, i64 }

define ptr @f(ptr %p) {
  %a = getelementptr %pair, ptr %p, i64 0, i32 1
  %b = getelementptr %pair.1, ptr %a, i64 0, i32 1
  %c = getelementptr %pair, ptr %b, i64 1
  ret ptr %c
}
