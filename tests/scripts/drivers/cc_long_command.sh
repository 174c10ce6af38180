# A response file may hold more than the system lets a command have.
echo 'int main(void) { return N; }' > in.c
: > empty.c
"$GISEL" cc -c empty.c
long=$(printf './%.0s' $(seq 1000))
{ echo -DN=0 in.c; for count in $(seq 200); do echo "${long}empty.o -I${long}$count"; done; } > arguments
ulimit -s 1024
"$GISEL" cc $LEVEL @arguments -o program
./program
readelf -p .comment program | grep gisel
