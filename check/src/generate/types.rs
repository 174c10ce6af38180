//! The types at which opcodes are tried.

use crate::seeded;
use crate::steps::{computes, is_late};
use gisel::dsl::{Action, Properties};
use gisel::generic::G_SHUFFLE_VECTOR;
use gisel::{Opcode, Tables, Type, Vocabulary};
use rustc_hash::FxHashMap;

/// A bare intrinsic gets at most this many pairs of types that its steps accept, and as many others.
const INTRINSIC_PAIRS: usize = 32;

/// Whether `opcode` is opaque, and the legalizer only takes it or refuses it.
fn is_bare_intrinsic(opcode: Opcode, tables: &Tables) -> bool {
    let computes = opcode.declaration().lower.is_some() || tables.steps(opcode).any(|own| computes(own.action));
    opcode.is(Properties::OPAQUE) && !computes
}

/// The opcodes by name, and the type parameters that each may have.
pub struct Universe {
    pub opcodes: Vec<Opcode>,
    names: FxHashMap<&'static str, (Opcode, Vec<[Type; 2]>)>,
}

impl Universe {
    /// The register types, and others that each action of the legalizer has to deal with.
    pub fn awkward(vocabulary: &Vocabulary, tables: &Tables) -> Universe {
        let integers = [1, 4, 7, 8, 16, 24, 32, 35, 64, 65, 128, 200].map(Type::int);
        let vectors = [
            (Type::I1, 4),
            (Type::I1, 8),
            (Type::int(7), 3),
            (Type::I8, 8),
            (Type::I16, 4),
            (Type::I32, 2),
            (Type::I32, 3),
            (Type::I32, 4),
            (Type::I32, 8),
            (Type::I32, 16),
            (Type::I64, 8),
            (Type::I128, 2),
            (Type::PTR, 3),
            (Type::F64, 1),
            (Type::F32, 11),
        ];
        let vectors =
            vectors.into_iter().chain(Type::FLOATS.map(|lane| (lane, 3))).map(|(lane, count)| lane.vector(count));
        let mut types: Vec<Type> = integers.into_iter().chain([Type::PTR]).chain(Type::FLOATS).chain(vectors).collect();
        types.extend(tables.register_types().filter(|ty| !types.contains(ty)).collect::<Vec<_>>());
        let mut universe = Universe::new(vocabulary, &types, |_, _| true);
        for (opcode, pairs) in universe.names.values_mut().filter(|row| is_bare_intrinsic(row.0, tables)) {
            seeded(opcode.name()).shuffle(pairs);
            let is_accepted = |pair| tables.steps(*opcode).any(|own| own.step.is_some_and(|step| step.accepts(pair)));
            let in_registers = |pair: [Type; 2]| pair.iter().all(|&ty| ty == Type::TOKEN || tables.bank(ty).is_some());
            let (taken, refused): (Vec<_>, Vec<_>) =
                pairs.iter().partition(|&&own| is_accepted(own) && in_registers(own));
            *pairs = [taken, refused].into_iter().flat_map(|own| own.into_iter().take(INTRINSIC_PAIRS)).collect();
        }
        universe
    }

    /// What the selector can meet.
    pub fn legal(vocabulary: &Vocabulary, tables: &Tables) -> Universe {
        Universe::new(vocabulary, &tables.register_types().collect::<Vec<_>>(), |opcode, types| {
            let mut steps = tables.steps(opcode).filter(|own| matches!(own.action, Action::Legal | Action::Pass(_)));
            is_late(opcode, tables)
                || opcode.is(Properties::FLOATING)
                || steps.any(|own| own.step.is_some_and(|step| step.accepts(types)))
        })
    }

    fn new(vocabulary: &Vocabulary, types: &[Type], is_wanted: impl Fn(Opcode, [Type; 2]) -> bool) -> Universe {
        let mut opcodes: Vec<Opcode> = vocabulary.opcodes().filter(|opcode| !opcode.is(Properties::MACHINE)).collect();
        opcodes.sort_by_key(|opcode| opcode.name());
        let row = |&opcode: &Opcode| {
            // Atomic accesses are of whole, naturally aligned bytes.
            let is_atomic = opcode.has_operand("ordering");
            let is_usable = |ty: Type| !is_atomic || ty.bits() >= 8 && ty.bits().is_power_of_two();
            let [firsts, seconds] = [0, 1].map(|at| match opcode.declaration().parameters.get(at) {
                Some(parameter) => {
                    types.iter().copied().filter(|&ty| parameter.class.contains(ty) && is_usable(ty)).collect()
                }
                None => vec![Type::TOKEN],
            });
            let pairs = firsts.iter().flat_map(|&first| seconds.iter().map(move |&second| [first, second]));
            let lanes_agree = |&[first, second]: &[Type; 2]| {
                let moves_lanes = opcode == G_SHUFFLE_VECTOR || opcode.has_operand("start");
                if moves_lanes && first.is_vector() && second.is_vector() {
                    return first.element() == second.element();
                }
                !opcode.is(Properties::LANEWISE) || second == Type::TOKEN || second.with_element(first) == first
            };
            (opcode.name(), (opcode, pairs.filter(lanes_agree).filter(|&pair| is_wanted(opcode, pair)).collect()))
        };
        Universe { names: opcodes.iter().map(row).collect(), opcodes }
    }

    pub fn opcode(&self, name: &str) -> Option<Opcode> {
        self.names.get(name).map(|row| row.0)
    }

    pub fn pairs(&self, opcode: Opcode) -> &[[Type; 2]] {
        self.names.get(opcode.name()).map_or(&[], |row| &row.1)
    }
}
