use gisel::generic::*;

gisel::select! {
    pub static RULES;
    (G_FREZE a) => a;
    (G_COPY a) => a;
}

fn main() {}
