//! How time and memory grow when one dimension of the input grows tenfold.

use crate::process::least;
use std::path::Path;

/// The text of a module of a given size.
type Shape = fn(usize) -> String;

const SIZES: [usize; 3] = [5_000, 50_000, 500_000];

fn each(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|at| line(at, at + 1) + "\n").collect()
}

fn function(body: String) -> String {
    format!("declare i64 @g(...)\ndefine i64 @f(i64 %v0, ptr %p) {{\nentry:\n{body}}}\n")
}

fn loads(count: usize) -> String {
    each(count, |at, _| format!("%x{at} = load volatile i64, ptr %p"))
}

fn sum(count: usize, of: &str) -> String {
    each(count, |at, next| format!("%v{next} = add i64 %v{at}, %{of}{at}")) + &format!("ret i64 %v{count}\n")
}

fn blocks(count: usize) -> String {
    let diamond = |at, next| {
        format!(
            "b{at}:\n%c{at} = icmp ult i64 %v{at}, {at}\nbr i1 %c{at}, label %t{at}, label %j{at}\nt{at}:
            %y{at} = call i64 @g(i64 %v{at})\nbr label %j{at}\nj{at}:
            %v{next} = phi i64 [%v{at}, %b{at}], [%y{at}, %t{at}]\nbr label %b{next}"
        )
    };
    function(format!("br label %b0\n{}b{1}:\nret i64 %v{1}\n", each(count / 3, diamond), count / 3))
}

fn cases(count: usize) -> String {
    let cases = each(count, |at, _| format!("i64 {}, label %c{at}", at + at / 50 * at));
    let (arms, incoming) =
        (each(count, |at, _| format!("c{at}:\nbr label %end")), each(count, |at, _| format!(", [{at}, %c{at}]")));
    function(format!(
        "switch i64 %v0, label %end [\n{cases}]\n{arms}end:\n%r = phi i64 [0, %entry]{incoming}ret i64 %r\n"
    ))
}

fn live(count: usize) -> String {
    function(loads(count) + "call i64 @g()\n" + &sum(count, "x"))
}

fn live_across_blocks(count: usize) -> String {
    let skip =
        |at, next| format!("b{at}:\nbr i1 %c, label %t{at}, label %b{next}\nt{at}:\ncall i64 @g()\nbr label %b{next}");
    let half = count / 2;
    function(format!(
        "{}%c = icmp eq i64 %v0, 0\nbr label %b0\n{}b{half}:\n{}",
        loads(count),
        each(half, skip),
        sum(count, "x")
    ))
}

fn phis(count: usize) -> String {
    let phis = each(count, |at, next| format!("%y{at} = phi i64 [%x{at}, %entry], [%y{}, %top]", next % count));
    let again = "%c = icmp eq i64 %y0, 0\nbr i1 %c, label %top, label %end";
    function(format!("{}br label %top\ntop:\n{phis}{again}\nend:\n{}", loads(count), sum(count, "y")))
}

fn arguments(count: usize) -> String {
    let list = each(count, |at, _| format!(", i64 %x{at}"));
    format!("declare i64 @g(...)\ndefine i64 @f(i64 %v0{list}) {{\ncall i64 @g(i64 0{list})\n{}}}\n", sum(count, "x"))
}

fn loops(count: usize) -> String {
    let head =
        |at, next| format!("h{next}:\n%i{next} = phi i64 [0, %h{at}], [%n{next}, %l{next}]\nbr label %h{}", next + 1);
    let latch = |at, next| {
        format!(
            "l{next}:\n%n{next} = add i64 %i{next}, 1\n%c{next} = icmp ult i64 %n{next}, %v0\nbr i1 %c{next}, label %h{next}, label %l{at}"
        )
    };
    let (heads, latches) = (each(count, head), each(count, latch));
    function(format!(
        "br label %h0\nh0:\nbr label %h1\n{heads}h{}:\nbr label %l{count}\n{latches}l0:\nret i64 0\n",
        count + 1
    ))
}

fn functions(count: usize) -> String {
    let one = |at, next| {
        format!("define i64 @f{next}(i64 %x) {{\n%y = call i64 @f{at}(i64 %x)\n%z = mul i64 %y, {at}\nret i64 %z\n}}")
    };
    "declare i64 @f0(i64)\n".to_owned() + &each(count, one)
}

/// Each function is needed only by the next.
fn call_chain(count: usize) -> String {
    let chain = functions(count).replace("define", "define internal");
    format!("{chain}define i64 @f(i64 %x) {{\n%y = call i64 @f{count}(i64 %x)\nret i64 %y\n}}\n")
}

/// Each slot is changed in one diamond, and read in the next.
fn slots(count: usize) -> String {
    let count = count / 5;
    let diamond = |at, next| {
        format!(
            "b{at}:\n%x{at} = load i64, ptr %s{at}\nstore i64 %x{at}, ptr %s{next}\n%c{at} = icmp ult i64 %x{at}, {next}
            br i1 %c{at}, label %t{at}, label %b{next}\nt{at}:\n%y{at} = call i64 @g(i64 %x{at})
            store i64 %y{at}, ptr %s{next}\nbr label %b{next}"
        )
    };
    let (slots, diamonds) = (each(count + 1, |at, _| format!("%s{at} = alloca i64")), each(count, diamond));
    function(format!(
        "{slots}store i64 %v0, ptr %s0\nbr label %b0\n{diamonds}b{count}:\n%r = load i64, ptr %s{count}\nret i64 %r\n"
    ))
}

/// Stores to as many places, and then a load of each.
fn accesses(count: usize) -> String {
    let store = |at, _| format!("%a{at} = getelementptr i64, ptr %p, i64 {at}\nstore i64 %v0, ptr %a{at}");
    let half = count / 2;
    function(each(half, store) + &each(half, |at, _| format!("%x{at} = load i64, ptr %a{at}")) + &sum(half, "x"))
}

pub fn table(folder: &Path) {
    println!("\nGrowth of CPU time / of peak memory, for ten times the input:\n");
    println!(
        "| What grows | `-O0` to 50,000 | `-O0` to 500,000 | `-O2` to 50,000 | `-O2` to 500,000 | `-O2` ms at 50,000 |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    let shapes: [(_, Shape); 11] = [
        ("Blocks", blocks),
        ("Switch cases", cases),
        ("Values live at once", live),
        ("Those, and the blocks that they cross", live_across_blocks),
        ("Phis", phis),
        ("Arguments", arguments),
        ("Loop depth", loops),
        ("Functions", functions),
        ("Those, each called once", call_chain),
        ("Stack slots", slots),
        ("Loads and stores", accesses),
    ];
    for (name, shape) in shapes {
        let input = folder.join("shape.ll");
        // A function has at most 65,535 parameters.
        let usage = SIZES.map(|size| {
            if name == "Arguments" && size > 65_535 {
                return None;
            }
            std::fs::write(&input, shape(size)).unwrap();
            let mut commands = ["-O0", "-O2"].map(|level| crate::gisel(level, &input));
            for command in &mut commands {
                command.args(["-j", "1", "-o", "/dev/null"]);
            }
            Some(least(&mut commands, if size > 50_000 { 3 } else { 5 }))
        });
        print!("| {name} |");
        for (level, at) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            match usage[at].zip(usage[at + 1]).map(|(from, to)| (from[level], to[level])) {
                Some((from, to)) => print!(" {:.1} / {:.1} |", to.cpu / from.cpu, to.memory / from.memory),
                None => print!(" past the limit |"),
            }
        }
        println!(" {:.0} |", 1e3 * usage[1].unwrap()[1].cpu);
    }
}
