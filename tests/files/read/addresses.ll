; Indices become byte offsets, and a struct value becomes its members.
; compile: --stop-after read
; check: %1:i32 = G_ENTRY
; check: G_SEXT %1
; check: G_CONSTANT 4
; check: G_SHL
; check: :i8 = G_LOAD
; check: :f64 = G_LOAD
%pair = type { i8, double }

define double @second(ptr %pairs, i32 %index) {
  %at = getelementptr %pair, ptr %pairs, i32 %index
  %whole = load %pair, ptr %at
  %member = extractvalue %pair %whole, 1
  ret double %member
}
