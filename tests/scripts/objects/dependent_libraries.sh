# `#pragma comment(lib)` (!llvm.dependent-libraries) names the library in the object's .deplibs section.
echo '#pragma comment(lib, "mine")' > in.c
clang-22 -O2 -S -emit-llvm in.c
$BACKEND in.ll -o out.o
readelf -p .deplibs out.o | grep mine
