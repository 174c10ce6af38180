# A build reuses only its own back end's work, and an incremental one compiles only the units that have changed.
unset CARGO_TARGET_DIR RUSTFLAGS RUSTC_WRAPPER
export XDG_CACHE_HOME="$PWD/cache" CARGO_NET_OFFLINE=true CARGO_INCREMENTAL=1 CARGO_PROFILE_DEV_OPT_LEVEL=${LEVEL#-O}
is_ours() { readelf -p .comment target/debug/demo | grep gisel; }
kept() { find target/debug/incremental/gisel -name '*.o' -printf '%i %f\n' | sort; }
mkdir src
printf '[package]\nname = "demo"\nedition = "2024"\n' > Cargo.toml
echo 'pub mod a { #[inline(never)] pub fn n() -> i32 { 100 } } pub mod b { #[inline(never)] pub fn n() -> i32 { 1 } }' > src/lib.rs
echo 'fn main() { println!("{}", demo::a::n() + demo::b::n()) }' > src/main.rs
cargo build
not is_ours
test "$("$GISEL" cargo run)" = 101
is_ours
"$GISEL" cargo build -v 2>&1 | grep Fresh
kept > before
sed -i 's/100/200/' src/lib.rs
test "$("$GISEL" cargo run)" = 201
kept > after
test "$(wc -l < before)" = "$(wc -l < after)"
test "$(comm -13 before after | wc -l)" = 1
cargo build
not is_ours

# The user's wrapper and linker still run.
printf '#!/bin/sh\necho wrapper >> "%s/ran"\nexec "$@"\n' "$PWD" > wrapper
printf '#!/bin/sh\necho linker >> "%s/ran"\nexec gcc "$@"\n' "$PWD" > own-gcc
chmod +x wrapper own-gcc
test "$(RUSTC_WRAPPER=$PWD/wrapper RUSTFLAGS="-C linker=$PWD/own-gcc" "$GISEL" cargo run)" = 201
is_ours
test "$(sort -u ran | xargs)" = 'linker wrapper'

fails() { not "$GISEL" cargo "$@" 2> log; }
fails rustc --lib -- --emit asm
grep -e '`--emit asm` is not supported' log
fails rustc --lib -- -C llvm-args=-x86-use-vzeroupper=0
grep "LLVM's option" log
echo 'pub fn broken() { unsafe { std::arch::asm!("no such instruction") } } #[used] static KEEP: fn() = broken;' >> src/lib.rs
fails build
grep 'error: .*\[gisel\]' log
fails build
