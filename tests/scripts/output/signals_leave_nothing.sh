# A compile that a signal ends while it writes leaves the folder as it was.
echo '@g = global { i8, [100000 x i8] } { i8 1, [100000 x i8] zeroinitializer }' > a.ll
mkdir out
echo old > out/old.o
# The kernel sends SIGXFSZ in the middle of the write.
for name in new.o old.o; do not sh -c 'ulimit -f 8; exec "$GISEL" compile $LEVEL a.ll -o "$0"' out/$name; done
test "$(ls -A out)" = old.o -a "$(cat out/old.o)" = old
