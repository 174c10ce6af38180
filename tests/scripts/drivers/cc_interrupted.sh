# A signal stops clang too, ends the driver in the same way, and leaves no file behind.
mkdir tmp
mkfifo header.h
echo '#include "header.h"' > in.c
for arguments in '-c in.c -o out.o' 'in.c -o out'; do
  TMPDIR=$PWD/tmp "$GISEL" cc $LEVEL $arguments &
  driver=$!
  # This returns once clang has opened the header.
  exec 3> header.h
  child=$(cat /proc/$driver/task/$driver/children)
  test -n "$child"
  kill -TERM $driver
  status=0
  wait $driver || status=$?
  exec 3>&-
  test $status = 143
  test ! -e /proc/${child% }
  test "$(ls -A . tmp | xargs)" = '.: header.h in.c tmp tmp:'
done
