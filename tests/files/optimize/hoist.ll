; The product leaves the loop. The division may fault, the store may change the load, and the strict sum may raise.
; compile: -O2 --passes hoist --stop-after combine
; check: G_MUL
; check: G_PHI
; check: G_UDIV
; check: G_LOAD
; check: strict G_FADD
define void @loop(i32 %x, i32 %n, ptr %p, ptr %q, float %f) strictfp {
start:
  br label %head
head:
  %i = phi i32 [0, %start], [%next, %body]
  %goes_on = icmp ult i32 %i, %n
  br i1 %goes_on, label %body, label %end
body:
  %product = mul i32 %x, %x
  %quotient = udiv i32 %product, %n
  %step = load i32, ptr %p
  store i32 %quotient, ptr %q
  %sum = call float @llvm.experimental.constrained.fadd.f32(float %f, float %f, metadata !"round.dynamic", metadata !"fpexcept.strict")
  %next = add i32 %i, %step
  br label %head
end:
  ret void
}
