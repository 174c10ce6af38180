# A function with "probe-stack"="NAME" and a large frame calls NAME.
# refused: `my_probe`
cat > in.ll <<'E'
declare void @g(ptr)
define void @f() "probe-stack"="my_probe" {
  %buffer = alloca [65536 x i8]
  call void @g(ptr %buffer)
  ret void
}
E
$BACKEND in.ll -o out.o
nm -u out.o | grep my_probe
