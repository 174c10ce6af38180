; compile: -O0
; error: ppc_fp128
; error: ppc_fp128.ll:4:8
define ppc_fp128 @f(ppc_fp128 %x) {
  ret ppc_fp128 %x
}
