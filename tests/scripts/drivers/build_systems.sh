# CMake, Meson and autotools take the drivers as their compilers.
mkdir bin
ln -s "$GISEL" bin/gisel
ln -s "$GISEL" bin/gisel-cc
ln -s "$GISEL" bin/gisel-c++
export PATH="$PWD/bin:$PATH" CFLAGS=$LEVEL CXXFLAGS=$LEVEL
echo 'int answer(void) { return 42; }' > answer.c
echo 'extern "C" int answer(); int main() { try { throw answer(); } catch (int n) { return n - 42; } }' > main.cpp
works() {
  "$1"
  readelf -p .comment "$1" | grep gisel
}
# The levels share the work: one names the commands, and the other the links.
if [ $LEVEL = -O2 ]; then export CC=gisel-cc CXX=gisel-c++; else export CC='gisel cc' CXX='gisel c++'; fi

cat > CMakeLists.txt <<'X'
cmake_minimum_required(VERSION 3.20)
project(answer C CXX)
add_library(answer SHARED answer.c)
add_executable(main main.cpp)
target_precompile_headers(main PRIVATE <cstddef>)
target_link_libraries(main answer)
X
cmake -B cmake -G Ninja | grep 'CXX compiler identification is Clang'
cmake --build cmake
works cmake/main

cat > meson.build <<'X'
project('answer', 'c', 'cpp', default_options: ['b_lto=true'])
assert(meson.get_compiler('c').has_function('puts') and not meson.get_compiler('c').has_function('absent'))
executable('main', 'main.cpp', link_with: static_library('answer', 'answer.c'))
X
meson setup meson
ninja -C meson
works meson/main

cat > configure.ac <<'X'
AC_INIT([answer], [1])
AC_PROG_CC
AC_PROG_CXX
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
X
printf 'CC = @CC@\nCXX = @CXX@\nmain: main.o answer.o\n\t$(CXX) $^ -o $@\n' > Makefile.in
autoconf
./configure
make
works ./main
