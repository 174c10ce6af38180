# With the switch, a release build has gisel's optimizer, and never reuses the code of a build without it.
[ $LEVEL = -O2 ] || set -- --config profile.release.debug=true
unset CARGO_TARGET_DIR RUSTFLAGS RUSTC_WRAPPER
export XDG_CACHE_HOME="$PWD/cache" CARGO_NET_OFFLINE=true
mkdir src
printf '[package]\nname = "demo"\nedition = "2024"\n' > Cargo.toml
cat > src/main.rs <<'X'
#[inline(never)]
#[unsafe(no_mangle)]
fn total(all: &[u32]) -> u32 { all.iter().map(|x| x ^ 1).fold(0, u32::wrapping_add) }
fn main() {
    let all: Vec<u32> = (0..std::env::args().len() as u32 * 100).collect();
    let caught = std::panic::catch_unwind(|| all[total(&all) as usize]);
    println!("{} {} {:?}", total(&all), caught.is_err(), std::env::args().nth(1));
}
X
code() { objdump --disassemble=total target/release/demo | grep -A 999 '<total>:'; }
"$GISEL" cargo build -q --release "$@"
code | grep xmm
test "$("$GISEL" cargo --own-optimizer run -q --release "$@" -- --own-optimizer 2> log)" = '19900 true Some("--own-optimizer")'
code > own
not grep -E 'xmm|call' own
"$GISEL" cargo build -q --release "$@"
code | grep xmm
