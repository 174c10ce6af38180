# A distance to a weak symbol is to the definition that the linker takes, and an alias of an ifunc is called as one.
cat > in.ll <<'E'
@weak = weak dso_local global i32 1
@distance = dso_local global i64 sub (i64 ptrtoint (ptr @weak to i64), i64 ptrtoint (ptr @distance to i64))
@chosen = internal ifunc i32 (), ptr @resolver
@middle = internal alias i32 (), ptr @chosen
@last = hidden alias i32 (), ptr @middle
@pointer = global ptr @last
define internal i32 @answer() { ret i32 42 }
define internal ptr @resolver() { ret ptr @answer }
define i32 @through_aliases() {
  %a = call i32 @last()
  %p = load ptr, ptr @pointer
  %b = call i32 %p()
  %sum = add i32 %a, %b
  ret i32 %sum
}
E
echo 'int weak = 2, through_aliases(void); extern long distance; int main(void) { return (long)&distance + distance != (long)&weak || through_aliases() != 84; }' > m.c
$BACKEND in.ll -o out.o
gcc m.c out.o -o t
./t
