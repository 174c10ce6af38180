# An exception that one object throws is caught in another, across a shared library.
echo 'void raise() { throw 42; }' > a.cc
echo 'void raise(); int main() { try { raise(); } catch (int n) { return n != 42; } return 1; }' > b.cc
for f in a b; do clang++-22 -O1 -fPIC -S -emit-llvm $f.cc; $BACKEND $f.ll -o $f.o; done
g++ -shared a.o -o liba.so
g++ b.o ./liba.so -o t
./t
