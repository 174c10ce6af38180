; One statement of assembly being legal says nothing of the next, whose operand has no register.
; compile: -O0
; error: has no way to compute this G_INLINE_ASM
; error: :8:3
define void @f(i64 %narrow, i128 %wide) {
  call void asm sideeffect "inc $0", "r"(i64 %narrow)
  call void asm sideeffect "dec $0", "r"(i64 %narrow)
  call void asm sideeffect "inc $0", "r"(i128 %wide)
  ret void
}
