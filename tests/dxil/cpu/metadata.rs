//! The size of a group and the resources, as the metadata in a disassembly gives them.

use std::collections::HashMap;

pub struct Resource {
    pub class: u64,
    pub id: u64,
    pub space: u32,
    pub registers: std::ops::Range<u32>,
    /// The size of an element of a structured buffer.
    pub stride: Option<u64>,
    /// The lanes in a texel of a typed buffer or a texture.
    pub lanes: Option<usize>,
}

pub struct Metadata {
    pub threads: [u32; 3],
    pub resources: Vec<Resource>,
}

fn number(item: &str) -> u32 {
    item.split_once(' ').unwrap().1.parse::<i64>().unwrap() as u32
}

impl Metadata {
    pub fn parse(text: &str) -> Metadata {
        let nodes = text.lines().filter_map(|line| line.strip_suffix('}')?.split_once(" = !{"));
        // No name of DXC's has a comma and a space in it, except those of the vector types.
        let split = |items: &str| items.replace(", 2>", ",2>").replace(", 3>", ",3>").replace(", 4>", ",4>");
        let nodes: HashMap<&str, Vec<String>> =
            nodes.map(|(name, items)| (name, split(items).split(", ").map(String::from).collect())).collect();
        let node = |name: &str| nodes.get(name).map_or(&[][..], |items| items);
        let tagged = |list: &str, tag: &str| node(list).chunks(2).find(|pair| pair[0] == tag).map(|pair| &pair[1]);

        let entry = node(&node("!dx.entryPoints")[0]);
        let threads = tagged(&entry[4], "i32 4").map_or([1; 3], |list| [0, 1, 2].map(|at| number(&node(list)[at])));
        let mut resources = Vec::new();
        for (class, list) in (0..).zip(node(&entry[3])) {
            for record in node(list).iter().map(|name| node(name)) {
                let first = number(&record[4]);
                let extra = &record[record.len() - 1];
                let name = record[1][record[1].find('%').unwrap()..].trim_end_matches("* undef").trim_end_matches(']');
                let fields = text
                    .lines()
                    .find_map(|line| split(line).strip_prefix(name)?.strip_prefix(" = type { ").map(String::from));
                let lanes = fields.unwrap().strip_prefix('<').map_or(1, |vector| vector[..1].parse().unwrap());
                resources.push(Resource {
                    class,
                    id: number(&record[0]).into(),
                    space: number(&record[3]),
                    registers: first..first.saturating_add(number(&record[5])),
                    stride: tagged(extra, "i32 1").map(|stride| number(stride).into()),
                    lanes: tagged(extra, "i32 0").map(|_| lanes),
                });
            }
        }
        Metadata { threads, resources }
    }
}
