# The sanitizers find their faults, and profiles and coverage maps reach their tools.
cat > in.c <<'E'
int row[4];
int main(int n, char **v) { return row[n + 3] + (n << 31) * 0; }
E
build() { clang-22 -w "$@" -S -emit-llvm in.c && $BACKEND in.ll -o out.o && clang-22 "$@" out.o -Wl,--gc-sections -o t; }
build -fsanitize=address
not ./t 2> report
grep "0 bytes after global variable 'row'" report
build -fsanitize=undefined
./t 2> report || true
grep 'left shift of 1 by 31' report
build -fprofile-instr-generate -fcoverage-mapping
./t || true
llvm-profdata-22 merge default.profraw -o profile
llvm-cov-22 show t -instr-profile=profile | grep '1|int main'
