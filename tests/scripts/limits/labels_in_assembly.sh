# Assembly with 80,000 labels or comments takes linear time. A quadratic search would take minutes.
text() { printf 'define void @f() {\n  call void asm sideeffect "%s 1:", ""()\n  ret void\n}\n' "$(seq 80000 | sed "s|.*|$1|" | tr -d '\n')" > a.ll; }
ulimit -t 30
text '1: jz 1f; nop;'
$BACKEND a.ll -o a.o
text '.L&: jz .L&; /* & */'
$BACKEND a.ll -o a.o
