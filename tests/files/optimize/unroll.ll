; Once its loop is unrolled, the array becomes values.
; compile: -O2 --stop-after combine
; check: G_CONSTANT 0
; not: G_PHI
; not: G_STORE
define i32 @main() {
start:
  %squares = alloca [4 x i32]
  br label %loop
loop:
  %i = phi i32 [0, %start], [%next, %loop]
  %cell = getelementptr i32, ptr %squares, i32 %i
  %square = mul i32 %i, %i
  store i32 %square, ptr %cell
  %next = add i32 %i, 1
  %goes_on = icmp slt i32 %next, 4
  br i1 %goes_on, label %loop, label %end
end:
  %third = getelementptr i32, ptr %squares, i32 3
  %nine = load i32, ptr %third
  %status = sub i32 %nine, 9
  ret i32 %status
}
