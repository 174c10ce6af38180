# A keyword that LLVM does not have is an error, and so is each request that is not honoured. The error names it.
try() { printf "$1\n" > in.ll; $BACKEND in.ll -o out.o; }
with() { try "define void @f() $1 {\n  $2\n  ret void\n}\n$3"; }
refuses frobnicate with frobnicate
refuses frobnicate with '#0' '' 'attributes #0 = { nounwind frobnicate }'
refuses frobnicate with '' 'call void @f() frobnicate'
refuses frobnicate try 'declare void @g(i32 frobnicate)'
refuses frobnicate try 'declare void @g() frobnicate'
refuses frobnicate try '@v = global i32 0, frobnicate'
refuses frobnicate try '@v = thread_local(frobnicate) global i32 0'
refuses frobnicate try '@llvm.frobnicate = appending global [0 x ptr] []'
refuses frobnicate with '"target-features"="+frobnicate"'
refuses frobnicate with '"target-cpu"="frobnicate"'
refuses frobnicate with '"zero-call-used-regs"="frobnicate"'
refuses frobnicate with '"instrument-function-entry-inlined"="frobnicate"'
refuses frobnicate with '' 'call void @llvm.donothing() [ "frobnicate"() ]'
refuses sysreg with '' '' '!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"stack-protector-guard", !"sysreg"}'
refuses pcsections with '' 'fence seq_cst, !pcsections !{}'
refuses kcfi_type try 'declare !kcfi_type !{i32 1} void @g()'
refuses 'never call this' with '' 'call void @g()' 'declare void @g() "dontcall-error"="never call this"'
refuses no_callee_saved_registers try 'declare void @g() "no_callee_saved_registers"'
refuses f80 with '"target-features"="-x87"' 'store volatile x86_fp80 0xK00000000000000000000, ptr null'
# A front end's own names mean nothing to a code generator, and a flag that is off asks for nothing.
with '"mine"="1" "function-instrument"="xray-never" !mine !{}' 'fence seq_cst, !mine !{}' \
  '!mine = !{}\n!llvm.module.flags = !{!0, !1}\n!0 = !{i32 1, !"mine", i32 1}\n!1 = !{i32 1, !"kcfi", i32 0}'
