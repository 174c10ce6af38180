//! The opcodes whose declarations name an instruction of SPIR-V or of GLSL.std.450.

use gisel::{Opcode, Vocabulary};
use rspirv::grammar::{GLSL_STD_450_INSTRUCTION_TABLE, INSTRUCTION_TABLE};
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// The numbers of each set by name, without the `Op` of the first.
static NUMBERS: LazyLock<[FxHashMap<&str, u32>; 2]> = LazyLock::new(|| {
    let core = INSTRUCTION_TABLE.iter().map(|row| (row.opname, row.opcode as u32));
    let glsl = GLSL_STD_450_INSTRUCTION_TABLE.iter().map(|row| (row.opname, row.opcode.into()));
    [core.collect(), glsl.collect()]
});

/// The opcodes of each set, in the order of their numbers.
pub struct Declared([Vec<(u32, Opcode)>; 2]);

impl Declared {
    pub fn of(vocabulary: &Vocabulary) -> Declared {
        let mut sets = [Vec::new(), Vec::new()];
        for &opcode in vocabulary.of_spirv() {
            for name in opcode.spirv_names() {
                let (set, name) = name.strip_prefix("Op").map_or((1, *name), |name| (0, name));
                sets[set].extend(NUMBERS[set].get(name).map(|&number| (number, opcode)));
            }
        }
        sets.iter_mut().for_each(|set| set.sort_by_key(|row| row.0));
        Declared(sets)
    }

    fn find(&self, set: usize, number: u32) -> Option<Opcode> {
        self.0[set].binary_search_by_key(&number, |row| row.0).ok().map(|at| self.0[set][at].1)
    }

    pub fn core(&self, op: Op) -> Option<Opcode> {
        self.find(0, op as u32)
    }

    pub fn glsl(&self, number: u32) -> Option<Opcode> {
        self.find(1, number)
    }
}

#[test]
fn every_declared_name_is_an_instruction_and_has_one_opcode() {
    let vocabulary = gisel_shader::vocabulary();
    let Declared(sets) = Declared::of(&vocabulary);
    let names: usize = vocabulary.opcodes().map(|opcode| opcode.spirv_names().len()).sum();
    assert_eq!(sets[0].len() + sets[1].len(), names);
    assert!(sets.iter().all(|set| set.array_windows().all(|[one, next]| one.0 < next.0)));
}
