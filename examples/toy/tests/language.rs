//! Runs the command at both levels, with a collection at every safepoint and without.

use std::io::Write;
use std::process::{Command, Stdio};

#[track_caller]
fn run(file: Option<&str>, input: &str) -> (String, String) {
    run_with([&[], &["--stress"], &["-O"], &["-O", "--stress"]], file, input)
}

/// The output and the errors, which must be the same in all the `ways`.
#[track_caller]
fn run_with<const N: usize>(ways: [&[&str]; N], file: Option<&str>, input: &str) -> (String, String) {
    let outcomes = ways.map(|options| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_toy"));
        command.args(options).args(file).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let [printed, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(i32::from(!errors.is_empty())), "{options:?}: {errors}");
        (printed, errors)
    });
    outcomes.iter().for_each(|outcome| assert_eq!(outcome, &outcomes[0]));
    outcomes[0].clone()
}

#[track_caller]
fn printed(file: Option<&str>, input: &str) -> String {
    let (printed, errors) = run(file, input);
    assert_eq!(errors, "");
    printed
}

#[test]
fn the_programs_give_the_known_answers() {
    assert_eq!(printed(Some("programs/primes.toy"), ""), "1229\n[9973, 9967, 9949]\n");
    let total: u32 = (0..20).map(|round| (2 << (round % 7)) - 1).sum();
    assert_eq!(printed(Some("programs/trees.toy"), ""), format!("[255, {total}]\n"));
    let seeds = std::iter::successors(Some(1u64), |seed| Some(seed * 48271 % 2147483647));
    let mut numbers: Vec<u64> = seeds.take(200).map(|seed| seed % 1000).collect();
    numbers.sort_unstable();
    let lines: Vec<u64> = printed(Some("programs/sort.toy"), "").lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(lines, numbers);
}

#[test]
fn a_redefinition_reaches_the_callers_that_are_compiled_already() {
    let input = "fn twice(x) { return step(step(x)); }
        twice(1);
        fn step(x) {
            return x + 1;
        }
        twice(1);
        fn step(x) { return [x]; }
        twice(1);";
    assert_eq!(run(None, input), ("3\n[[1]]\n".into(), "input: there is no function `step/1`\n".into()));
}

#[test]
fn each_failed_check_names_its_line_and_the_repl_goes_on() {
    let input = "let pair = [10, [20]];
fn get(array, index) {
    return array[index];
}
get(pair, 2);
get(pair, -1);
get(nil, 0);
pair[0][0];
pair + 1;
1 / (pair[0] - 10);
array(-1);
missing;
let = 1;
get(pair, 1);
[1,";
    let errors = "input:3:17: the index is out of bounds, in `get/2`
input:3:17: the index is out of bounds, in `get/2`
input:3:17: this needs an array, in `get/2`
input:8:8: this needs an array
input:9:6: this needs a number
input:10:3: this divides by zero
input:11:1: there is no room for an array of this length
input:12:1: there is no variable `missing`
input:13:5: expected a name
input:15:4: expected a value
";
    assert_eq!(run(None, input), ("[20]\n".into(), errors.into()));
}

/// A collection at each of these calls would walk all the frames before it, which takes minutes.
#[test]
fn an_overflow_of_the_stack_names_its_function() {
    let input = "1;\nfn endless(n) {\nreturn 1 + endless([n]); }\nendless(nil);\n2;";
    let error = "input:2:1: the calls are nested too deeply, in `endless/1`\n";
    assert_eq!(run_with([&[], &["-O"]], None, input), ("1\n2\n".into(), error.into()));
}

/// A frame for each of these calls would overflow the stack, and two of the three functions take arguments there.
#[test]
fn tail_calls_between_different_numbers_of_parameters_take_no_stack() {
    let input = "fn one(n) { if n[0] == 0 { return n[1]; } return nine([n[0] - 1], [n[1]], 1, 2, 3, 4, 5, [6], [7]); }
        fn nine(n, sum, a, b, c, d, e, f, g) { return seven(a, b, c, d, e, [sum[0] + f[0] + g[0]], n); }
        fn seven(a, b, c, d, e, sum, n) { return one([n[0], sum[0] + a + b + c + d + e]); }
        one([30000, 0]);";
    assert_eq!(printed(None, input), format!("{}\n", 30000 * 28));
}

#[test]
fn an_array_keeps_its_identity_and_its_cycles_when_it_moves() {
    let input = "fn same(x) { return x; }
        fn knot() { let a = [nil, 7]; a[0] = same([a]); return [a == same(a)[0][0], a == [nil, 7], a[0][0][1]]; }
        knot();";
    assert_eq!(printed(None, input), "[1, 0, 7]\n");
}
