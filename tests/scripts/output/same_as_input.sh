# An output that is the input, under any name, is refused, and the input stays as it was.
printf 'define void @f() {\n  ret void\n}\n' > a.ll
cp a.ll original
ln a.ll hard
ln -s a.ll soft
for name in a.ll ./a.ll hard soft; do refuses 'same file as the input' $BACKEND a.ll -o $name; done
refuses 'same file as the input' $BACKEND - -o a.ll < a.ll
refuses 'same file as the input' $BACKEND a.ll -o - >> a.ll
cmp a.ll original
