; Each of the two is small, and the program counts on their calls being jumps.
; compile: -O2 --stop-after combine
; check: function @is_even
; check: tail G_CALL
; check: function @is_odd
; check: tail G_CALL
define internal i1 @is_even(i32 %n) {
  %is_zero = icmp eq i32 %n, 0
  br i1 %is_zero, label %yes, label %again
again:
  %less = sub i32 %n, 1
  %answer = tail call i1 @is_odd(i32 %less)
  ret i1 %answer
yes:
  ret i1 true
}

define internal i1 @is_odd(i32 %n) {
  %is_zero = icmp eq i32 %n, 0
  br i1 %is_zero, label %no, label %again
again:
  %less = sub i32 %n, 1
  %answer = tail call i1 @is_even(i32 %less)
  ret i1 %answer
no:
  ret i1 false
}

@both = constant [2 x ptr] [ptr @is_even, ptr @is_odd]
