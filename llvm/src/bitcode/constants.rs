//! The tables of constants: one for the module, which starts with its symbols, and one for each function.
//!
//! A constant may refer to later ones, so a table only keeps the records. They are evaluated where they are used.

use super::attributes::skip_range;
use super::codes::constant as code;
use super::stream::{Block, Entry};
use crate::translate::nodes::signed;
use gisel::{BigUint, Location, Result, SymbolId, Type};

#[derive(Clone, Copy)]
pub enum Contents {
    Symbol(SymbolId),
    /// An intrinsic, by the index of its name.
    Intrinsic(u32),
    /// A variable that has no symbol, such as `llvm.used`.
    Omitted,
    Null,
    Undefined,
    Integer(i64),
    /// A string, among the bytes of the table.
    Bytes {
        start: u32,
        end: u32,
    },
    /// Any other record, among the operands of the table.
    Record {
        code: u32,
        start: u32,
        end: u32,
    },
}

#[derive(Clone, Copy)]
struct Stored {
    /// The number of its type. That of a symbol is its address space.
    ty: u32,
    contents: Contents,
    at: Location,
}

#[derive(Default)]
pub struct Table {
    constants: Vec<Stored>,
    operands: Vec<u64>,
    bytes: Vec<u8>,
}

/// A constant, with the table that holds the rest of it.
#[derive(Clone, Copy)]
pub struct Constant<'a> {
    pub ty: u64,
    pub contents: Contents,
    pub at: Location,
    table: &'a Table,
}

impl Table {
    pub fn clear(&mut self) {
        self.constants.clear();
        self.operands.clear();
        self.bytes.clear();
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.constants.len()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<Constant<'_>> {
        let &Stored { ty, contents, at } = self.constants.get(index)?;
        Some(Constant { ty: ty.into(), contents, at, table: self })
    }

    pub fn iter(&self) -> impl Iterator<Item = Constant<'_>> {
        (0..).map_while(|index| self.get(index))
    }

    /// Makes room for a symbol whose address is in `space`.
    pub fn add_symbol(&mut self, space: u64, at: Location) {
        self.constants.push(Stored { ty: space.try_into().unwrap_or(u32::MAX), contents: Contents::Omitted, at });
    }

    pub fn set(&mut self, index: usize, contents: Contents) {
        self.constants[index].contents = contents;
    }

    /// Adds the constants of a block.
    pub fn read(&mut self, mut block: Block) -> Result<()> {
        let mut ty = u32::MAX;
        loop {
            let code = match block.start_entry()? {
                Entry::End => return Ok(()),
                Entry::Block(_) => continue,
                Entry::Record(code) => code,
            };
            let contents = match code {
                code::SET_TYPE | code::NULL | code::UNDEF | code::POISON | code::INTEGER => {
                    let mut last = 0;
                    block.operands(|operand| last = operand)?;
                    match code {
                        code::SET_TYPE => {
                            ty = last.try_into().unwrap_or(u32::MAX);
                            continue;
                        }
                        code::NULL => Contents::Null,
                        code::INTEGER => Contents::Integer(signed(last)),
                        _ => Contents::Undefined,
                    }
                }
                code::STRING | code::C_STRING => {
                    let start = self.bytes.len() as u32;
                    block.operands(|byte| self.bytes.push(byte as u8))?;
                    self.bytes.extend((code == code::C_STRING).then_some(0));
                    Contents::Bytes { start, end: end_of(&self.bytes, &block)? }
                }
                _ => {
                    let start = self.operands.len() as u32;
                    block.operands(|operand| self.operands.push(operand))?;
                    Contents::Record { code, start, end: end_of(&self.operands, &block)? }
                }
            };
            self.constants.push(Stored { ty, contents, at: block.location() });
        }
    }
}

fn end_of<T>(pool: &[T], block: &Block) -> Result<u32> {
    pool.len().try_into().map_err(|_| block.damaged("the constants have too many elements"))
}

/// A constant `getelementptr`.
pub struct ElementExpression<'a> {
    pub source: u64,
    pub base: u64,
    /// The type and the number of each index.
    pub indices: &'a [[u64; 2]],
}

impl<'a> Constant<'a> {
    /// The code and the operands of a constant that has kept its record.
    #[inline]
    pub fn record(&self) -> Option<(u32, &'a [u64])> {
        let Contents::Record { code, start, end } = self.contents else { return None };
        Some((code, &self.table.operands[start as usize..end as usize]))
    }

    pub fn bytes(&self) -> Option<&'a [u8]> {
        let Contents::Bytes { start, end } = self.contents else { return None };
        Some(&self.table.bytes[start as usize..end as usize])
    }

    /// The bits of a number of the scalar type `ty`.
    pub fn bits(&self, ty: Type) -> Option<BigUint> {
        let words = match (self.contents, self.record()) {
            (Contents::Null | Contents::Undefined, _) => Vec::new(),
            (Contents::Integer(number), _) => {
                let sign = std::iter::repeat((number >> 63) as u64);
                [number as u64].into_iter().chain(sign).take(ty.bits().div_ceil(u64::BITS) as usize).collect()
            }
            (_, Some((code::WIDE_INTEGER, words))) => words.iter().map(|&word| signed(word) as u64).collect(),
            // The first word has the sign, the exponent and the upper 48 bits of the significand.
            (_, Some((code::FLOAT, &[high, low]))) if ty == Type::F80 => vec![high << 16 | low & 0xffff, high >> 48],
            (_, Some((code::FLOAT, words))) => words.to_vec(),
            _ => return None,
        };
        let bytes: Vec<u8> = words.into_iter().flat_map(u64::to_le_bytes).collect();
        Some(BigUint::from_bytes_le(&bytes) & ((BigUint::from(1u8) << ty.bits()) - 1u8))
    }

    pub fn element_expression(&self) -> Option<ElementExpression<'a>> {
        let (code, mut rest) = self.record()?;
        let source = *rest.split_off_first()?;
        match code {
            code::PLAIN_GEP | code::INBOUNDS_GEP => {}
            code::GEP | code::INDEXED_GEP => rest = rest.get(1..)?,
            code::RANGED_GEP => {
                let bits = *rest.split_off(..2)?.last()?;
                skip_range(&mut rest, bits)?;
            }
            _ => return None,
        }
        let ([[_, base], indices @ ..], []) = rest.as_chunks() else { return None };
        Some(ElementExpression { source, base: *base, indices })
    }
}

/// The constants that some place may refer to. Those of a function have numbers from `first_local` on.
#[derive(Clone, Copy)]
pub struct Constants<'a> {
    pub global: &'a Table,
    pub local: &'a Table,
    pub first_local: usize,
}

impl<'a> Constants<'a> {
    #[inline(always)]
    pub fn get(self, id: u64) -> Option<Constant<'a>> {
        match (id as usize).checked_sub(self.first_local) {
            Some(index) => self.local.get(index),
            None => self.global.get(id as usize),
        }
    }
}
