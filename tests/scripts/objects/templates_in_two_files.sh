# Static members of templates, inline variables, thread-locals and statics of inline functions are made once, in order.
cat > h.h <<'E'
#include <iostream>
#include <map>
#include <string>
inline std::string trail;
inline int mark(const char *name) { trail += name; return trail.size(); }
inline int first = mark("a"), second = mark("b");
template <class T> struct Holder { static std::map<T, int> member; };
template <class T> std::map<T, int> Holder<T>::member = {{T(), 42}};
inline thread_local int each = mark("t");
inline int local() { static int once = mark("l"); return once; }
E
echo '#include "h.h"
static int own = mark("x");
int other() { return Holder<int>::member[0] + each + local(); }' > a.cc
echo '#include "h.h"
int other();
int main() { other(); std::cout << trail << Holder<int>::member[0] << each << local(); }' > b.cc
for flags in -O0 '-O1 -fPIC -fsanitize=address'; do
  for f in a b; do clang++-22 -std=c++17 $flags -S -emit-llvm $f.cc; $BACKEND $f.ll -o $f.o; done
  clang++-22 $flags a.o b.o -Wl,--gc-sections -o t
  test "$(ASAN_OPTIONS=detect_leaks=0 ./t)" = abxtl4245
done
