# Each file of tests/assembly, as module-level assembly, gives the bytes, symbols, relocations and frames that LLVM's
# assembler does. So does its listing when GNU's assembler takes that.
describe() {
  for section in $(readelf -SW "$1" | sed -n 's/^ *\[ *[0-9]*\] //p' | awk '$2 != "RELA" { print $1 }' | sort -u); do
    case $section in .eh_frame | .comment | .note.GNU-stack | .*tab | .group | NULL) continue ;; esac
    llvm-readelf-22 -SW "$1" | sed -n 's/^ *\[ *[0-9]*\] //p' | awk -v s=$section '$1 == s { print $1, $2, $5, $6, $7 ~ /[A-Z]/ ? $7 : "" }'
    objdump -s -j $section "$1" 2> /dev/null | sed 1,3d
  done
  readelf -sW "$1" | awk 'NR > 3 && $4 != "SECTION" && $4 != "FILE" && $5 $7 != "LOCALABS" && $8 !~ /^\.L|^$|GLOBAL_OFFSET/ { print $8, $2, $3, $4, $5, $6, $7 ~ /[A-Z]/ ? $7 : "" }' | sort
  objdump -r "$1" | awk '/^RELOC/ { section = $4 } /R_X86/ && section != "[.eh_frame]:" { print section, $1, $2, $3 }' | sort
  readelf --debug-dump=frames-interp "$1" | grep '^0000000000' | sed 's/  */ /g'
}
for file in "$TESTS"/assembly/*.s; do
  sed 's/\\/\\5C/g; s/"/\\22/g; s/.*/module asm "&"/' "$file" > in.ll
  llvm-mc-22 -filetype=obj "$file" -o expected.o
  describe expected.o > expected
  $BACKEND in.ll -o out.o
  describe out.o | diff expected -
  $BACKEND in.ll --emit asm -o out.s
  as out.s -o listed.o
  objcopy -O binary -j .text out.o text
  objcopy -O binary -j .text listed.o listed
  cmp text listed
done
