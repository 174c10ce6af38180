# An input that shrinks while it is read gets a message. The second input is a pipe, which holds the command back.
mkfifo later.ll
for size in 0 30; do
  { printf 'define void @f() {\n  ret void\n}\n'; yes '; a comment' | head -n $((size ? 1 : 10000)); } > a.ll
  { truncate -s $size a.ll; } > later.ll &
  refuses 'a.ll: the file changed while it was being read' "$GISEL" coverage $LEVEL a.ll later.ll
  wait
done
