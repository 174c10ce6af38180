//! Encodes one function after another.

use super::Demands;
use super::access::Pointee;
use super::declarations::{Declarations, Section, string};
use super::variables::Variable;
use crate::instructions::{Id, LoopMerge, ROWS, SelectionMerge};
use gisel::dsl::{Field, Properties};
use gisel::generic::{G_COPY, G_PHI};
use gisel::*;
use gisel_shader::ShaderStage;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};
use rspirv::spirv::{Capability, Decoration, LinkageType, Op};
use rustc_hash::FxHashMap;

type Encode = fn(&mut Encoder, &[Operand], &[Operand]);

/// A machine instruction, and how it is encoded from its results and its operands.
pub type Row = (Opcode, Encode);

/// An operand as its word.
pub trait Word {
    fn word(self, e: &mut Encoder) -> u32;
}

impl Word for u32 {
    fn word(self, _: &mut Encoder) -> u32 {
        self
    }
}

impl Word for Id {
    fn word(self, e: &mut Encoder) -> u32 {
        if e.ids[self.0.index()] == 0 {
            e.ids[self.0.index()] = e.declarations.fresh();
        }
        e.ids[self.0.index()]
    }
}

impl Word for Block {
    fn word(self, e: &mut Encoder) -> u32 {
        e.labels[self.index()]
    }
}

/// `spv!(e; result = Op(operands, ..repeated) needs Capability in Stage)`, where all but the `Op(...)` may be missing.
macro_rules! spv {
    ($e:ident; $d:ident = $op:ident($($x:tt)*) $($demands:tt)*) => {{
        spv!(@demands $e $($demands)*);
        let words = spv!(@words $e [] $($x)*);
        $e.define(rspirv::spirv::Op::$op, $d, &words)
    }};
    ($e:ident; $op:ident($($x:tt)*) $($demands:tt)*) => {{
        spv!(@demands $e $($demands)*);
        let words = spv!(@words $e [] $($x)*);
        $e.code.push(rspirv::spirv::Op::$op, &[&words])
    }};
    (@demands $e:ident $(needs $capability:ident)? $(in $stage:ident)?) => {
        $($e.declarations.require(rspirv::spirv::Capability::$capability);)?
        $($e.only_in(gisel_shader::ShaderStage::$stage);)?
    };
    (@words $e:ident [$($done:ident)*]) => { [$($crate::emit::Word::word($done, $e)),*] };
    (@words $e:ident [$($done:ident)*] ..$rest:ident) => {{
        let mut words = vec![$($crate::emit::Word::word($done, $e)),*];
        words.extend($rest.map(|operand| $crate::emit::Word::word(operand, $e)));
        words
    }};
    (@words $e:ident [$($done:ident)*] $next:ident $(, $($more:tt)*)?) => {
        spv!(@words $e [$($done)* $next] $($($more)*)?)
    };
}
pub(crate) use spv;

/// What lasts for one function.
#[derive(Default)]
pub struct Frame {
    pub stage: Option<ShaderStage>,
    pub(super) demands: Demands,
    pub(super) parameters: Section,
    pub parameter_types: Vec<u32>,
    /// The function's variables, which come first in its first block.
    pub(super) locals: Section,
    pub slots: FxHashMap<Slot, u32>,
    pub numbered: FxHashMap<u32, u32>,
    pub(super) variables: FxHashMap<SymbolId, Variable>,
    /// The scalar constants, by their ids.
    pub numbers: FxHashMap<u32, u32>,
    /// What each access chain points to.
    pub(super) chains: FxHashMap<Value, Pointee>,
    /// The id of the memory scope of each pointer that has one.
    pub(super) scopes: FxHashMap<Value, u32>,
    /// The input or the output that has each place so far.
    pub(super) ports: FxHashMap<(bool, super::ports::Place), SymbolId>,
    /// The merge instruction and the cases of the coming terminator.
    pub(super) merge: Section,
    pub cases: Vec<(i64, Block)>,
}

pub struct Encoder<'a> {
    pub module: &'a Module,
    pub is_shader: bool,
    pub declarations: Declarations,
    pub instruction_set: Option<u32>,
    pub(super) variables: FxHashMap<SymbolId, Variable>,
    /// The built-in variables, by their numbers and by whether they are flat.
    pub builtins: FxHashMap<(u32, bool), u32>,
    /// The id of each function so far, and its type if it is imported.
    pub callees: FxHashMap<SymbolId, (u32, Option<u32>)>,
    pub imports: Section,
    pub functions: Section,
    pub function: &'a Function,
    pub frame: Frame,
    pub code: Section,
    rows: Vec<Option<Encode>>,
    /// The id of each value, or 0.
    ids: Vec<u32>,
    labels: Vec<u32>,
    fault: Option<Error>,
}

impl<'a> Encoder<'a> {
    pub fn new(module: &'a Module, is_shader: bool) -> Encoder<'a> {
        static EMPTY: std::sync::LazyLock<Function> = std::sync::LazyLock::new(Function::default);
        let mut rows = vec![None; ROWS.iter().map(|row| row.0.index() + 1).max().unwrap_or(0)];
        for row in ROWS.iter() {
            rows[row.0.index()] = Some(row.1);
        }
        Encoder {
            module,
            is_shader,
            declarations: Declarations::default(),
            instruction_set: None,
            variables: FxHashMap::default(),
            builtins: FxHashMap::default(),
            callees: FxHashMap::default(),
            imports: Section::default(),
            functions: Section::default(),
            function: &EMPTY,
            frame: Frame::default(),
            code: Section::default(),
            rows,
            ids: Vec::new(),
            labels: Vec::new(),
            fault: None,
        }
    }

    /// Notes that the current instruction cannot be encoded.
    pub fn fail(&mut self, error: Error) {
        self.fault.get_or_insert(error);
    }

    /// Fails if this is a shader of another stage.
    pub fn only_in(&mut self, stage: ShaderStage) {
        if let Some(own) = self.frame.stage.filter(|&own| self.is_shader && own != stage) {
            self.fail(Error::unsupported(format!("only a {stage} shader can do this, and this is a {own} shader")));
        }
    }

    pub fn type_of(&mut self, value: Id) -> u32 {
        self.declarations.ty(self.function.ty(value.0))
    }

    /// The number that `value` is, if it is a constant.
    pub fn constant(&self, value: Id) -> Option<u32> {
        self.frame.numbers.get(&self.ids[value.0.index()]).copied()
    }

    /// Makes `id` stand for `value`, with no instruction.
    pub fn alias(&mut self, value: Id, id: u32) {
        self.ids[value.0.index()] = id;
    }

    pub fn define(&mut self, op: Op, result: Id, operands: &[u32]) {
        let head = [self.type_of(result), result.word(self)];
        self.code.push(op, &[&head, operands]);
    }

    /// Adds an instruction whose result is no value of the function.
    pub fn temporary(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.declarations.fresh();
        self.code.push(op, &[&[ty, id], operands]);
        id
    }

    /// Defines `result` by an instruction that gives the same bits as type `ty`.
    pub fn define_from(&mut self, op: Op, result: Id, ty: u32, operands: &[u32]) {
        if ty == self.type_of(result) {
            return self.define(op, result, operands);
        }
        let own = self.temporary(op, ty, operands);
        self.define(Op::Bitcast, result, &[own]);
    }

    /// The bits of `value` as type `ty`.
    pub fn converted(&mut self, value: Id, ty: u32) -> u32 {
        let id = value.word(self);
        if ty == self.type_of(value) { id } else { self.temporary(Op::Bitcast, ty, &[id]) }
    }

    pub fn function_id(&mut self, id: SymbolId) -> u32 {
        self.callees.entry(id).or_insert_with(|| (self.declarations.fresh(), None)).0
    }

    /// Starts the function `id`, which is exported or imported with `linkage`.
    pub fn declare_function(&mut self, id: SymbolId, signature: &[u32], linkage: Option<LinkageType>) -> [u32; 4] {
        let own = self.function_id(id);
        let name = self.module[id].name();
        let d = &mut self.declarations;
        d.name(own, name);
        if let Some(linkage) = linkage {
            d.require(Capability::Linkage);
            d.decorate(own, Decoration::LinkageAttributes, &[&string(name)[..], &[linkage as u32]].concat());
        }
        [signature[0], own, 0, d.plain_type(Op::TypeFunction, signature)]
    }

    pub(super) fn function(
        &mut self,
        id: SymbolId,
        function: &'a Function,
        stage: Option<ShaderStage>,
    ) -> Result<Demands> {
        self.function = function;
        self.frame = Frame { stage, ..Frame::default() };
        self.code.words.clear();
        self.ids.clear();
        self.ids.resize(function.value_count(), 0);
        self.labels.clear();
        self.labels.resize(function.block_count(), 0);
        let blocks = order(function);
        let mut late = Vec::new();
        for block in blocks.iter() {
            self.labels[block.index()] = self.declarations.fresh();
        }
        for block in blocks {
            self.code.push(Op::Label, &[&[self.labels[block.index()]]]);
            for inst in function.insts(block) {
                self.instruction(inst, &mut late).map_err(|error| error.at(function.location(inst)))?;
            }
        }
        for (at, value) in late {
            self.code.words[at] = self.ids[value.index()];
        }

        let result = self.declarations.ty(function.returns.first().copied().unwrap_or(Type::TOKEN));
        let is_exported = stage.is_none() && crate::opencl::is_exported(&self.module[id]);
        let signature = [&[result], &self.frame.parameter_types[..]].concat();
        let head = self.declare_function(id, &signature, is_exported.then_some(LinkageType::Export));
        self.functions.push(Op::Function, &[&head]);
        let (label, rest) = self.code.words.split_at(2);
        for words in [&self.frame.parameters.words, label, &self.frame.locals.words, rest] {
            self.functions.words.extend_from_slice(words);
        }
        self.functions.push(Op::FunctionEnd, &[]);
        Ok(std::mem::take(&mut self.frame.demands))
    }

    /// The operands of a phi may have no ids yet, so `late` gets their places.
    fn instruction(&mut self, inst: Inst, late: &mut Vec<(usize, Value)>) -> Result<()> {
        let function = self.function;
        let (opcode, results, operands) = (function.opcode(inst), function.results(inst), function.operands(inst));
        if opcode.is(Properties::TERMINATOR) {
            self.code.words.append(&mut self.frame.merge.words);
        }
        if let Some(Some(encode)) = self.rows.get(opcode.index()) {
            encode(self, results, operands);
        } else if opcode == G_COPY {
            let id = Id::read(operands[0]).word(self);
            self.alias(Id::read(results[0]), id);
        } else if opcode == G_PHI {
            // The opcode, the type and the result come ahead of the operands.
            let start = self.code.words.len() + 3;
            late.extend(operands.iter().enumerate().filter_map(|(at, operand)| Some((start + at, operand.value()?))));
            let words: Vec<u32> =
                operands.iter().map(|operand| operand.block().map_or(0, |from| from.word(self))).collect();
            self.define(Op::Phi, Id::read(results[0]), &words);
        } else {
            return Err(Error::invalid(format!("{opcode} is no instruction of SPIR-V")));
        }
        if self.code.overflowed || self.declarations.globals.overflowed {
            self.fail(Error::unsupported(
                "this needs an instruction of more than 65535 words, which SPIR-V cannot hold",
            ));
        }
        self.fault.take().map_or(Ok(()), Err)
    }
}

/// The blocks that control or a merge instruction reaches. Each follows its dominators, and a construct precedes its
/// merge.
fn order(function: &Function) -> Vec<Block> {
    let mut graph = DiGraph::<Block, ()>::new();
    let node = |block: Block| NodeIndex::new(block.index());
    for _ in 0..function.block_count() {
        graph.add_node(Function::ENTRY);
    }
    for block in function.blocks() {
        graph[node(block)] = block;
        let is_edge = |&inst: &Inst| {
            function.next(inst).is_none()
                || [LoopMerge::OPCODE, SelectionMerge::OPCODE].contains(&function.opcode(inst))
        };
        // The search takes the edge that was added first, and finishes it first.
        for to in
            function.insts(block).filter(is_edge).flat_map(|inst| function.operands(inst)).filter_map(|to| to.block())
        {
            graph.add_edge(node(block), node(to), ());
        }
    }
    let mut blocks: Vec<Block> =
        DfsPostOrder::new(&graph, node(Function::ENTRY)).iter(&graph).map(|at| graph[at]).collect();
    blocks.reverse();
    blocks
}
