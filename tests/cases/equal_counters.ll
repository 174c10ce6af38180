; Only %b and %a count alike. Each of the others differs in its start, its step or its type.
define i64 @count(i64 %start, i64 %end) {
entry:
  br label %loop

loop:
  %a = phi i64 [ %start, %entry ], [ %a.next, %latch ]
  %b = phi i64 [ %b.next, %latch ], [ %start, %entry ]
  %c = phi i64 [ 0, %entry ], [ %c.next, %latch ]
  %d = phi i64 [ %start, %entry ], [ %d.next, %latch ]
  %e = phi i8 [ 0, %entry ], [ %e.next, %latch ]
  %sum = phi i64 [ 0, %entry ], [ %sum.next, %latch ]
  %c.next = add i64 %c, 2
  br label %latch

latch:
  %b.next = add i64 %b, 2
  %early = mul i64 %b.next, %a
  %a.next = add nsw i64 %a, 2
  %d.next = add i64 %d, 3
  %e.next = add i8 %e, 2
  %e.wide = zext i8 %e.next to i64
  %first = add i64 %early, %c.next
  %second = add i64 %d.next, %e.wide
  %both = xor i64 %first, %second
  %sum.next = add i64 %sum, %both
  %more = icmp slt i64 %a.next, %end
  br i1 %more, label %loop, label %exit

exit:
  %result = add i64 %sum.next, %b
  ret i64 %result
}
