//! Compile time against run time, as SVG.

/// Each point is a name, its compile time and its run time, both relative to `llc -O2`.
pub fn svg(points: &[(&str, f64, f64)]) -> String {
    let x = |compile: f64| 560.0 + 240.0 * compile.log10();
    let y = |run: f64| 270.0 - 100.0 * (run - 1.0);
    let text = |x: f64, y: f64, text: &str| format!("<text x='{x:.0}' y='{y:.0}'>{text}</text>\n");
    let mut svg =
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 640 340' font-family='sans-serif' font-size='13' \
                   text-anchor='middle'>\n<rect width='640' height='340' fill='white'/>\n"
            .to_owned();
    for tick in [0.01, 0.03, 0.1, 0.3, 1.0] {
        svg +=
            &(format!("<path d='M{:.0} 30V290' stroke='#ddd'/>", x(tick)) + &text(x(tick), 306.0, &tick.to_string()));
    }
    for tick in [1.0, 1.5, 2.0, 2.5, 3.0] {
        svg +=
            &(format!("<path d='M50 {}H610' stroke='#ddd'/>", y(tick)) + &text(32.0, y(tick) + 4.0, &tick.to_string()));
    }
    svg += &(text(330.0, 328.0, "compile time, relative to llc -O2")
        + &text(130.0, 20.0, "run time, relative to llc -O2"));
    for &(name, compile, run) in points {
        let colour = if name.starts_with("gisel") { "#1f6feb" } else { "#888" };
        svg += &format!("<circle cx='{:.0}' cy='{:.0}' r='5' fill='{colour}'/>", x(compile), y(run));
        svg += &text(x(compile), y(run) - 10.0, name);
    }
    svg + "</svg>\n"
}
