//! Writes generated records as JSON, and reads them back as structs and as trees.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Serialize, Deserialize, PartialEq)]
enum State {
    Open,
    Held { since: u32 },
    Closed(String),
}

#[derive(Serialize, Deserialize, PartialEq)]
struct Record {
    id: u64,
    name: String,
    weights: Vec<f32>,
    parent: Option<u64>,
    state: State,
    counts: BTreeMap<String, i32>,
}

fn record(id: u64) -> Record {
    let state = match id % 3 {
        0 => State::Open,
        1 => State::Held { since: id as u32 * 7 },
        _ => State::Closed(format!("by \"{id}\"\n")),
    };
    let weights = (0..id % 9).map(|at| (id * at) as f32 / 8.0).collect();
    let counts = (0..id % 5).map(|at| (format!("key{}", id * at % 97), at as i32 - 2)).collect();
    Record { id, name: format!("record {id} ü"), weights, parent: id.checked_sub(50), state, counts }
}

fn main() {
    let records: Vec<Record> = (0..5_000).map(record).collect();
    let mut bytes = 0;
    for _ in 0..25 {
        let text = serde_json::to_string(&records).unwrap();
        assert!(serde_json::from_str::<Vec<Record>>(&text).unwrap() == records);
        let tree: serde_json::Value = serde_json::from_str(&text).unwrap();
        bytes += text.len() + serde_json::to_string_pretty(&tree).unwrap().len();
    }
    println!("{bytes}");
}
