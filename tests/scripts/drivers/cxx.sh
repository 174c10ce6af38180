# The links work as the commands do, and C++ has its library, precompiled headers and modules.
ln -s "$GISEL" gisel-cc
ln -s "$GISEL" gisel-c++
echo 'int main(void) { return sizeof(char) == sizeof(*"" + 0); }' > plain.c
./gisel-cc $LEVEL plain.c -o plain
./plain
printf '#include <cstdio>\ntemplate <class T> T twice(T n) { return 2 * n; }\n' > header.h
cat > shapes.cppm <<'X'
export module shapes;
export int sides(int n) { if (n < 3) throw n; return n; }
X
cat > main.cpp <<'X'
import shapes;
int main() { try { sides(sides(4) - 2); } catch (int n) { std::printf("%d\n", twice(n)); } }
X
cxx() { ./gisel-c++ $LEVEL -std=c++20 "$@"; }
cxx -x c++-header header.h -o header.pch
cxx --precompile shapes.cppm -o shapes.pcm
cxx -c shapes.pcm -o two_steps.o
cxx -c shapes.cppm -fmodule-output=again.pcm -o one_step.o
test -s again.pcm
cxx -c main.cpp -include-pch header.pch -fmodule-file=shapes=shapes.pcm
for object in two_steps.o one_step.o; do
  for own in main.o $object; do readelf -p .comment $own | grep gisel; done
  "$GISEL" c++ main.o $object -o program
  test "$(./program)" = 4
done
