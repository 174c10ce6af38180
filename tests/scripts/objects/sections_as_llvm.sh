# Each symbol is in a section of the name, the type and the flags that llc gives it.
cat > in.ll <<'E'
$any = comdat any
$plain = comdat nodeduplicate
$inline = comdat any
@bss = global i32 0, section ".bss.x"
@constant_bss = constant i32 0, section ".bss.y"
@like_bss = global i32 0, section ".bssx"
@small_bss = global i32 0, section ".sbss"
@linkonce = global i32 0, section ".gnu.linkonce.b.x"
@named_zeros = global i32 0, section "zeros"
@thread = thread_local global i32 0, section ".tbss.x"
@like_thread = thread_local global i32 0, section ".tbssx"
@thread_data = thread_local global i32 1, section "own_tls"
@init = constant ptr @code, section ".init_array.5"
@like_init = global ptr @code, section ".init_arrayx"
@fini = global ptr @code, section ".fini_array"
@preinit = global ptr @code, section ".preinit_array"
@ctors = global ptr @code, section ".ctors"
@note = constant i32 1, section ".note.x", align 4
@mixed_constant = constant i32 1, section "mixed"
@mixed_variable = global i32 1, section "mixed"
@addresses = constant ptr @code, section "of_addresses"
@distance = dso_local constant i32 trunc (i64 sub (i64 ptrtoint (ptr @code to i64), i64 ptrtoint (ptr @distance to i64)) to i32), section "distances"
@in_text = global i32 1, section ".text.x"
@large_named = global i32 1, section ".ldata.x"
@large = global i32 1, code_model "large"
@coverage = constant i32 1, section "__llvm_covmap"
@bitcode = constant i32 1, section ".llvmbc"
@excluded = constant i32 1, section ".llvm.offloading", !exclude !{}
@any = linkonce_odr global i32 1, comdat
@any_zeros = linkonce_odr global i32 0, comdat($any)
@any_constant = linkonce_odr constant ptr @any, comdat($any)
@plain = global i32 1, comdat
@kept = global i32 1
@kept_named = global i32 1, section "mixed"
@linked = global i32 1, section "of_linked", !associated !0
@pragma_zeros = global i32 0 #0
@pragma_data = global i32 1 #0
@pragma_constant = constant i32 1 #0
@pragma_addresses = constant ptr @code #0
@llvm.used = appending global [3 x ptr] [ptr @kept, ptr @kept_named, ptr @kept_code], section "llvm.metadata"
define dso_local void @code() { ret void }
define void @kept_code() { ret void }
define void @named_code() section "of_code" { ret void }
define linkonce_odr void @inline() comdat { ret void }
define void @cold() cold { ret void }
define void @hot() hot { ret void }
define void @profiled() !section_prefix !{!"section_prefix", !"startup"} { ret void }
attributes #0 = { "bss-section"="my_bss" "data-section"="my_data" "rodata-section"="my_rodata" "relro-section"="my_relro" }
!0 = !{ptr @kept}
E
homes() {
  llvm-readelf-22 -S $1 | sed -n 's/^ *\[ *\([0-9]*\)\]/\1/p' | awk '{ print $1, $2, $3, NF == 11 ? $8 : "-" }' > sections
  llvm-readelf-22 -s $1 | awk 'NR == FNR { home[$1] = $2 " " $3 " " $4; next } $5 ~ /GLOBAL|WEAK/ { print $8, $4, home[$7] }' sections - | sort
  llvm-readelf-22 -g $1 | grep -o '^.*group section\|\[[a-z]*\] contains' | sort
}
llc-22 -O2 -relocation-model=pic -filetype=obj in.ll -o llc.o
$BACKEND in.ll -o out.o
homes llc.o > expected
test $(wc -l < expected) -gt 45
homes out.o | diff expected -
"$GISEL" compile in.ll --stop-after read -o stored.gmir
$BACKEND stored.gmir -o stored.o
cmp out.o stored.o
echo '@v = global i32 1, section ".bss.v"' > bad.ll
refuses 'is not all zeros' $BACKEND bad.ll -o bad.o
