# Parameters, arguments and results that split into more than 65,535 words are refused, and one word fewer compiles.
list() { seq $1 | sed "s/.*/$2/" | paste -sd,; }
ulimit -d 1000000
echo "define void @f($(list 256 i16384)) { ret void }" > a.ll
refuses 65535 $BACKEND a.ll -o a.o
echo "define void @f($(list 17 '<4095 x i8>')) { ret void }" > a.ll
refuses 65535 $BACKEND a.ll -o a.o
echo "define void @f(ptr %g) { call void %g($(list 60000 '<4096 x i128> poison')) ret void }" > a.ll
refuses 65535 $BACKEND a.ll -o a.o
echo 'define [30000 x i16384] @f() { ret [30000 x i16384] poison }' > a.ll
refuses 65535 $BACKEND a.ll -o a.o
echo "define void @f($(list 255 i16384), i16320) { ret void }" > a.ll
$BACKEND a.ll -o a.o
