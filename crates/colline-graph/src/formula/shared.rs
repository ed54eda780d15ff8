//! Many columns' formulas at once, with each value held once, for a program that only has to write them out.

use super::Part;
use super::compose::{Composer, Key};
use super::tokens::{is_atom, is_enclosed};
use crate::{ColumnRef, Job, Lineage, Text};

/// A column, one way in which it is computed, or a step of that.
pub struct SharedValue<'g> {
    pub column: ColumnRef,
    pub role: ValueRole,
    pub job: Option<&'g Job>,
    /// A source's column has none.
    pub pieces: Vec<Piece>,
    /// It can be an operand with no brackets. One that is only another value is whatever that is.
    pub is_atom: bool,
    pub notes: Vec<String>,
}

pub enum ValueRole {
    /// As all its writers leave it.
    Column,
    /// As a reader of one version sees it.
    Version,
    Definition,
    Step(Text),
}

pub enum Piece {
    Text(Text),
    /// `position` is among the values, and it needs no brackets if it `is_enclosed`.
    Value {
        position: usize,
        is_enclosed: bool,
    },
    /// A later use of a table in a self join, which is written by name.
    Repeat {
        position: usize,
        repeat: u32,
    },
}

/// The first values are the columns', in their order, of which none may be given twice.
pub fn shared_values<'g>(lineage: &'g Lineage, columns: impl IntoIterator<Item = ColumnRef>) -> Vec<SharedValue<'g>> {
    let mut composer = Composer::new(lineage);
    composer.keys.extend(columns.into_iter().map(|own| Key::Column(own.table, own.column, None)));
    let mut shared: Vec<SharedValue> = Vec::new();
    while let Some(key) = composer.keys.get_index(shared.len()).cloned() {
        let value = composer.value(shared.len());
        let (column, role, job, is_source) = match key {
            Key::Column(table, column, version) => {
                let role = if version.is_none() { ValueRole::Column } else { ValueRole::Version };
                (ColumnRef::new(table, column), role, None, !composer.chosen.contains_key(&shared.len()))
            }
            Key::Within(owner, choice, step) => {
                let definition = &composer.chosen[&owner][choice];
                let step = step.and_then(|step| definition.step(step));
                let role = step.map_or(ValueRole::Definition, |formula| ValueRole::Step(formula.column.clone()));
                (shared[owner].column.clone(), role, definition.job, false)
            }
        };
        let (pieces, is_atom) = if is_source { (Vec::new(), true) } else { pieces(&value.parts, &mut composer) };
        let notes = std::mem::take(&mut composer.notes).into_iter().collect();
        shared.push(SharedValue { column, role, job, pieces, is_atom, notes });
        composer.values.push(value);
    }
    shared
}

fn pieces(parts: &[Part], composer: &mut Composer) -> (Vec<Piece>, bool) {
    // A name stands for each value, since one that is no atom gets brackets.
    let (mut outline, mut pieces) = (String::new(), Vec::with_capacity(parts.len()));
    for (at, part) in parts.iter().enumerate() {
        pieces.push(match part {
            Part::Text(text) => Piece::Text(text.clone()),
            Part::Step { step } => Piece::Value {
                position: *step as usize,
                is_enclosed: is_enclosed(&outline, Part::text_at(parts, at + 1)),
            },
            Part::Column { table, column, repeat } => {
                let position = composer.keys.insert_full(Key::Column(table.clone(), column.clone(), None)).0;
                Piece::Repeat { position, repeat: *repeat }
            }
        });
        outline.push_str(if let Part::Text(text) = part { text } else { "x" });
    }
    (pieces, is_atom(&outline))
}
