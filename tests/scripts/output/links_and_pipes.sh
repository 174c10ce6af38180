# The output goes through chains of links, to any open descriptor and into pipes, and a failed write is an error.
printf 'define void @f() {\n  ret void\n}\n' > a.ll
$BACKEND a.ll -o expected
mkdir first second
ln -s ../second/link first/link
ln -s target second/link
for round in new existing; do
  $BACKEND a.ll -o first/link
  test -L first/link -a -L second/link
  cmp second/target expected
  : > second/target
  chmod 600 second/target
done
$BACKEND a.ll -o first/link
test "$(stat -c %a second/target)" = 600
ln -s loop loop
refuses 'symbolic links' $BACKEND a.ll -o loop
refuses 'cannot write first' $BACKEND a.ll -o first

ln -s /proc/self/fd descriptors
echo before > log
$BACKEND a.ll -o descriptors/5 5>> log
{ echo before; cat expected; } | cmp - log
exec 5> unlinked 6< unlinked
rm unlinked
$BACKEND a.ll -o descriptors/5
cmp - expected <&6
refuses 'cannot write' $BACKEND a.ll -o descriptors/6
refuses 'cannot write' $BACKEND a.ll -o - 1<&6
refuses 'No space left' $BACKEND a.ll -o - > /dev/full

mkfifo pipe
cat pipe > received &
$BACKEND a.ll -o pipe
wait
cmp received expected
echo '@g = global { i8, [1000000 x i8] } { i8 1, [1000000 x i8] zeroinitializer }' > large.ll
head -c 1 pipe > received &
refuses 'Broken pipe' $BACKEND large.ll -o pipe
test -p pipe
