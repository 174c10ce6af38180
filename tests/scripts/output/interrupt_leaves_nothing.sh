# A compile that a signal ends while it writes leaves no temporary file beside its output.
echo '@g = global { i8, [100000000 x i8] } { i8 1, [100000000 x i8] zeroinitializer }' > a.ll
mkdir out
for signal in TERM HUP; do
  "$GISEL" compile $LEVEL -j 2 a.ll -o out/a.o &
  while kill -0 $! && ! [ -e out/.gisel* -o -e out/a.o ]; do :; done
  kill -s $signal $! || true
  wait $! || true
  rm -f out/a.o
  test -z "$(ls -A out)"
done
