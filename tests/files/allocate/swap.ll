; Phis that exchange their values all read before any writes.
define i32 @main() {
entry:
  br label %loop
loop:
  %a = phi i32 [ 0, %entry ], [ %b, %loop ]
  %b = phi i32 [ 1, %entry ], [ %a, %loop ]
  %n = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %n, 1
  %again = icmp ult i32 %next, 4
  br i1 %again, label %loop, label %done
done:
  %three = xor i32 %n, 3
  %one = xor i32 %a, 1
  %both = or i32 %three, %one
  %status = or i32 %both, %b
  ret i32 %status
}
