# gisel generates every kind of crate, with build scripts, macros, tests, panics and backtraces.
unset CARGO_TARGET_DIR RUSTFLAGS RUSTC_WRAPPER
mkdir 'a "place"'
cd 'a "place"'
export XDG_CACHE_HOME="$PWD/cache" CARGO_NET_OFFLINE=true
if [ $LEVEL = -O2 ]; then profile=release built=target/release; else profile=dev built=target/debug; fi
ours() { for file; do readelf -p .comment "$file" | grep gisel; done; }
mkdir -p src macros/src
cat > Cargo.toml <<'X'
[package]
name = "demo"
edition = "2024"
[lib]
crate-type = ["rlib", "staticlib", "cdylib"]
[dependencies]
macros.path = "macros"
[profile.release]
lto = true
X
printf '[package]\nname = "macros"\nedition = "2024"\n[lib]\nproc-macro = true\n' > macros/Cargo.toml
cat > macros/src/lib.rs <<'X'
use proc_macro::TokenStream;
#[proc_macro]
pub fn doubled(input: TokenStream) -> TokenStream { format!("2 * {input}").parse().unwrap() }
X
echo 'fn main() { println!("cargo::rustc-env=BUILT=built\ncargo::rerun-if-changed=build.rs"); }' > build.rs
cat > src/lib.rs <<'X'
/// ```
/// assert_eq!(demo::answer(), 42);
/// let own = std::fs::read(std::env::current_exe().unwrap()).unwrap();
/// assert!(own.windows(6).any(|word| word.to_ascii_uppercase() == b"GISEL " && word[0].is_ascii_lowercase()));
/// ```
#[unsafe(no_mangle)]
pub extern "C" fn answer() -> i32 { macros::doubled!(21) }
#[inline(never)]
pub fn explode(message: &str) { if !message.is_empty() { panic!("{message}") } }
#[test]
#[should_panic = "as planned"]
fn unwinds() { explode("as planned") }
X
cat > src/main.rs <<'X'
struct Loud;
impl Drop for Loud { fn drop(&mut self) { print!("dropped ") } }
fn main() {
    let caught = std::panic::catch_unwind(|| { let _loud = Loud; demo::explode("now") });
    println!("{} {} {}", caught.is_err(), demo::answer(), env!("BUILT"));
    std::process::exit(std::env::args().len() as i32 - 1)
}
X
test "$(RUST_BACKTRACE=1 "$GISEL" cargo run --profile $profile 2> log || cat log >&2)" = 'dropped true 42 built'
grep '[0-9]: demo::explode' log
ours $built/demo $built/libdemo.so $built/deps/libmacros-*.so $built/build/demo-*/build-script-build
status=0
"$GISEL" cargo run -q --profile $profile -- a b c 2> log || status=$?
test $status = 3
echo 'int answer(void); int main(void) { return answer() - 42; }' > user.c
for library in libdemo.a libdemo.so; do
  gcc user.c "$PWD/$built/$library" -o user
  ./user
done
"$GISEL" cargo test --profile $profile > log
test "$(grep -c '^test .* ok$' log)" = 2
"$GISEL" cargo check
