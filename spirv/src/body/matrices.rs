//! Matrices, as their columns.

use super::{Body, Leaves};
use crate::types::Kind;
use crate::words::Instruction;
use gisel::{Builder, Error, Flags, Result, Value, emit};
use gisel_shader::opcodes::MathOps;
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

/// The determinants of the square parts of one matrix, by a bit for each of their columns and rows.
struct Minors {
    elements: Vec<Vec<Value>>,
    known: FxHashMap<(u32, u32), Value>,
}

impl Minors {
    /// It expands along the first column.
    fn get(&mut self, b: &mut Builder, columns: u32, rows: u32) -> Value {
        let column = columns.trailing_zeros() as usize;
        if columns.count_ones() == 1 {
            return self.elements[column][rows.trailing_zeros() as usize];
        } else if let Some(&known) = self.known.get(&(columns, rows)) {
            return known;
        }
        let mut sum = None;
        for (at, row) in (0..self.elements.len()).filter(|row| rows >> row & 1 != 0).enumerate() {
            let rest = self.get(b, columns & (columns - 1), rows & !(1 << row));
            let term = b.fmul(self.elements[column][row], rest);
            sum = Some(sum.map_or(term, |sum| if at % 2 == 0 { b.fadd(sum, term) } else { b.fsub(sum, term) }));
        }
        *self.known.entry((columns, rows)).or_insert(sum.unwrap_or_default())
    }

    fn all(&self) -> u32 {
        (1 << self.elements.len()) - 1
    }
}

impl Body<'_, '_, '_, '_> {
    fn columns(&mut self, id: u32) -> Result<Leaves> {
        let local = self.local(id)?;
        match local.ty.kind {
            Kind::Matrix { .. } => Ok(local.leaves.clone()),
            _ => Err(Error::invalid(format!("%{id} is not a matrix"))),
        }
    }

    pub(super) fn matrix(&mut self, own: &Instruction) -> Result<bool> {
        let leaves: Vec<Value> = match own.op {
            Op::MatrixTimesScalar => {
                let (columns, factor) = (self.columns(own.word(0)?)?, self.value(own.word(1)?)?);
                columns.into_iter().map(|column| self.scaled_by(column, factor)).collect()
            }
            Op::VectorTimesMatrix => {
                let (vector, columns) = (self.value(own.word(0)?)?, self.columns(own.word(1)?)?);
                let lanes: Vec<Value> = columns.into_iter().map(|column| self.b.fdot(vector, column)).collect();
                vec![self.b.build_vector(&lanes)]
            }
            Op::MatrixTimesVector => {
                let (columns, vector) = (self.columns(own.word(0)?)?, self.value(own.word(1)?)?);
                vec![self.combination(&columns, vector)?]
            }
            Op::MatrixTimesMatrix => {
                let (left, right) = (self.columns(own.word(0)?)?, self.columns(own.word(1)?)?);
                right.into_iter().map(|column| self.combination(&left, column)).collect::<Result<_>>()?
            }
            Op::OuterProduct => {
                let [column, row] = self.values(own)?;
                self.b.lanes(row).into_iter().map(|factor| self.scaled_by(column, factor)).collect()
            }
            Op::Transpose => {
                let columns = self.columns(own.word(0)?)?;
                let rows = self.b.ty(columns[0]).lanes();
                let row = |at| {
                    let lanes: Vec<Value> = columns.iter().map(|&column| self.b.lane(column, at)).collect();
                    self.b.build_vector(&lanes)
                };
                (0..rows).map(row).collect()
            }
            _ => return Ok(false),
        };
        self.define(own, leaves)
    }

    /// The sum of `columns`, each times its lane of `weights`.
    fn combination(&mut self, columns: &[Value], weights: Value) -> Result<Value> {
        let weights = self.b.lanes(weights);
        if weights.len() != columns.len() {
            return Err(Error::invalid("the sizes of these factors do not agree"));
        }
        let mut sum = self.scaled_by(columns[0], weights[0]);
        let b = &mut self.b;
        for (&column, &weight) in columns.iter().zip(&weights).skip(1) {
            let weights = b.splat(b.ty(column), weight);
            let may_fuse = b.flags().contains(Flags::CONTRACT);
            sum = emit!(b, if may_fuse { fmuladd(column, weights, sum) } else { fadd(sum, fmul(column, weights)) });
        }
        Ok(sum)
    }

    fn minors(&mut self, id: u32) -> Result<Minors> {
        let elements: Vec<Vec<Value>> = self.columns(id)?.into_iter().map(|column| self.b.lanes(column)).collect();
        match elements[0].len() == elements.len() {
            true => Ok(Minors { elements, known: FxHashMap::default() }),
            false => Err(Error::invalid("this matrix is not square")),
        }
    }

    pub(super) fn determinant(&mut self, id: u32) -> Result<Value> {
        let mut minors = self.minors(id)?;
        Ok(minors.get(&mut self.b, minors.all(), minors.all()))
    }

    /// The columns of the inverse, as the adjugate over the determinant.
    pub(super) fn inverse(&mut self, id: u32) -> Result<Vec<Value>> {
        let mut minors = self.minors(id)?;
        let (b, all, size) = (&mut self.b, minors.all(), minors.elements.len());
        let determinant = minors.get(b, all, all);
        let scale = emit!(b, fdiv(float(b.ty(determinant), 1.0), determinant));
        let scales = [scale, b.fneg(scale)];
        let column = |column: usize| {
            let element = |row: usize| {
                let minor = minors.get(b, all & !(1 << row), all & !(1 << column));
                b.fmul(minor, scales[(row + column) % 2])
            };
            let lanes: Vec<Value> = (0..size).map(element).collect();
            b.build_vector(&lanes)
        };
        Ok((0..size).map(column).collect())
    }
}
