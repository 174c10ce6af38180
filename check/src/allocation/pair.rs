//! The two forms of one function, and what must hold between them as wholes.

use super::contents::Place;
use super::moves::Moves;
use super::original::Original;
use super::report::Problem;
use super::setjmp::Owners;
use super::stack_maps::StackMaps;
use super::walk::Walk;
use gisel::{Address, Attributes, Base, Function, Module, Operand, StackSlot, Stage, Tables, Vocabulary};

pub struct Pair<'a> {
    pub vocabulary: &'a Vocabulary,
    pub tables: &'a Tables,
    pub module: &'a Module,
    pub before: &'a Function,
    pub after: &'a Function,
    pub moves: Moves,
    pub original: Original<'a>,
    pub stack_maps: StackMaps,
}

impl<'a> Pair<'a> {
    pub fn new(
        vocabulary: &'a Vocabulary,
        tables: &'a Tables,
        module: &'a Module,
        before: &'a Function,
        after: &'a Function,
    ) -> Pair<'a> {
        let moves = Moves::new(tables, before);
        let original = Original::new(before, &moves);
        let stack_maps = StackMaps::new(before, &original, &moves);
        Pair { vocabulary, tables, module, before, after, moves, original, stack_maps }
    }

    pub fn check(&self) -> Result<(), Problem> {
        self.check_frame()?;
        let mut owners = Owners::default();
        if self.before.attributes.contains(Attributes::SETJMP) {
            Walk::new(self, Some(&mut owners))?.run()?;
            owners.enforce();
            Walk::new(self, Some(&mut owners))?.run().map_err(|problem| problem.adding(", after a `longjmp`"))?;
        } else {
            Walk::new(self, None)?.run()?;
        }
        self.stack_maps.check_slots(self.after)?;
        // These come last, since the walk can also name the value that is at fault.
        let verified = gisel::verify_function(self.module, self.after);
        verified.and_then(|()| self.tables.check_addresses(self.after)).map_err(|error| Problem::new(error.message()))
    }

    /// Allocation may only add slots to the frame, and say which registers are written.
    fn check_frame(&self) -> Result<(), Problem> {
        let Pair { before, after, .. } = self;
        let mut frame = after.frame;
        frame.written = before.frame.written;
        let extent = |slot: &StackSlot| (slot.ty.size, slot.align);
        let kept_slots = after.slots().iter().take(before.slots().len());
        let problem = if after.stage() != Stage::Allocate {
            "the function has not been through allocation"
        } else if frame != before.frame {
            "the frame has other reserved registers, stack arguments or alignment than the original's"
        } else if !kept_slots.map(extent).eq(before.slots().iter().map(extent)) {
            "the stack slots of the original have changed"
        } else if !after.literals().starts_with(before.literals()) {
            "the literals of the original have changed"
        } else {
            return Ok(());
        };
        Err(Problem::new(problem))
    }

    /// The register or the spill slot that an operand of the allocated function is.
    pub fn place(&self, operand: Operand) -> Option<Place> {
        let Operand::Address(address) = operand else { return operand.value()?.register().map(Place::from) };
        let Base::Slot(slot) = address.base() else { return None };
        let is_spill_slot = (self.before.slots().len()..self.after.slots().len()).contains(&slot.index());
        (is_spill_slot && address == Address::new(Base::Slot(slot))).then_some(Place::Slot(slot))
    }

    /// How gMIR text names `place`.
    pub fn name(&self, place: Place) -> String {
        match place {
            Place::Slot(slot) => format!("slot.{}", slot.index()),
            Place::Register(number) => match self.vocabulary.register_names().get(usize::from(number)) {
                Some(name) => format!("${name}"),
                None => format!("${number}"),
            },
        }
    }
}
