# With -fxray-instrument, a function that is always instrumented is listed in xray_instr_map.
# refused: `xray-always`
echo '__attribute__((xray_always_instrument)) int f(int x) { return x + 1; }' > in.c
clang-22 -O2 -fxray-instrument -S -emit-llvm in.c
$BACKEND in.ll -o out.o
readelf -SW out.o | grep xray_instr_map
