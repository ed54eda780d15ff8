//! A row is known columns plus open tails, which are stars that could not be expanded.

use std::cell::OnceCell;

use colline_graph::{Certainty, Text};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::recording::Item;
use super::tail::TailId;
use super::{Binder, Filled};
use crate::name::{Case, Name};
use crate::plan::{ColumnId, Definition};
use crate::span::Span;

#[derive(Clone, Debug)]
pub(super) enum Slot {
    Known(Name, ColumnId),
    Tail(TailId),
}

#[derive(Clone, Default)]
pub(super) struct Row {
    slots: Vec<Slot>,
    /// The select item or star that gives each slot. It is empty for a row that no select list makes.
    spans: Vec<Span>,
    /// The positions of each folded name, made when a wide row is first searched.
    index: OnceCell<FxHashMap<Text, Vec<usize>>>,
}

/// The columns that a name could mean, which are seldom more than one.
pub(super) type Candidates = SmallVec<[ColumnId; 4]>;

const WIDEST_SCANNED: usize = 32;

impl Row {
    pub(super) fn slots(&self) -> &[Slot] {
        &self.slots
    }

    /// The row, with a span for each of its slots.
    pub(super) fn with_spans(self, spans: Vec<Span>) -> Self {
        Self { spans, ..self }
    }

    pub(super) fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// The span of the slot that holds the column at this position, in a row that has `width` columns in all.
    /// `ends` is its `known_ends`.
    pub(super) fn span_at(&self, position: usize, width: usize, (leading, trailing): (usize, usize)) -> Option<Span> {
        let from_end = width - position;
        let slot = if position >= leading && from_end <= trailing {
            self.slots.len() - from_end
        } else {
            position.min(leading)
        };
        self.spans.get(slot).copied()
    }

    /// The span of the known column of this name, or else of the first tail.
    pub(super) fn span_of(&self, name: &Name) -> Option<Span> {
        if self.spans.is_empty() {
            return None;
        }
        let slot = match self.index().get(&*name.folded()) {
            Some(positions) => positions[0],
            None => self.slots.iter().position(|slot| matches!(slot, Slot::Tail(_)))?,
        };
        self.spans.get(slot).copied()
    }

    pub(super) fn into_slots(self) -> Vec<Slot> {
        self.slots
    }

    pub(super) fn known(&self) -> impl Iterator<Item = (&Name, ColumnId)> {
        self.slots.iter().filter_map(|slot| if let Slot::Known(name, id) = slot { Some((name, *id)) } else { None })
    }

    pub(super) fn tails(&self) -> impl Iterator<Item = TailId> {
        self.slots.iter().filter_map(|slot| if let Slot::Tail(tail) = slot { Some(*tail) } else { None })
    }

    /// The known columns of this name. Where case tells some apart, those spelled exactly so.
    pub(super) fn find(&self, name: &Name) -> Candidates {
        let (mut exact, mut loose) = (Candidates::new(), Candidates::new());
        let consider = |slot: &Slot| match slot {
            Slot::Known(known, id) if known.matches(name) => {
                if known.text == name.text { &mut exact } else { &mut loose }.push(*id)
            }
            Slot::Known(..) | Slot::Tail(_) => {}
        };
        if self.slots.len() <= WIDEST_SCANNED {
            self.slots.iter().for_each(consider);
        } else {
            self.index()
                .get(&*name.folded())
                .into_iter()
                .flatten()
                .map(|position| &self.slots[*position])
                .for_each(consider);
        }
        if exact.is_empty() { loose } else { exact }
    }

    fn index(&self) -> &FxHashMap<Text, Vec<usize>> {
        self.index.get_or_init(|| {
            let mut index: FxHashMap<Text, Vec<usize>> = FxHashMap::default();
            for (position, slot) in self.slots.iter().enumerate() {
                if let Slot::Known(name, _) = slot {
                    index.entry((*name.folded()).into()).or_default().push(position);
                }
            }
            index
        })
    }

    /// How many known columns come before the first tail, and how many after the last. A closed row has only the first.
    pub(super) fn known_ends(&self) -> (usize, usize) {
        let is_known = |slot: &&Slot| matches!(slot, Slot::Known(..));
        let leading = self.slots.iter().take_while(is_known).count();
        (leading, self.slots[leading..].iter().rev().take_while(is_known).count())
    }

    pub(super) fn is_closed(&self) -> bool {
        self.tails().next().is_none()
    }
}

impl From<Vec<Slot>> for Row {
    fn from(slots: Vec<Slot>) -> Self {
        Self { slots, spans: Vec::new(), index: OnceCell::new() }
    }
}

impl FromIterator<Slot> for Row {
    fn from_iter<I: IntoIterator<Item = Slot>>(slots: I) -> Self {
        Vec::from_iter(slots).into()
    }
}

impl Binder<'_> {
    /// A slot's column. That of a tail is its star.
    pub(super) fn slot_column(&mut self, slot: &Slot) -> ColumnId {
        match slot {
            Slot::Known(_, id) => *id,
            Slot::Tail(tail) => self.tail_star(*tail),
        }
    }

    pub(super) fn columns_of(&mut self, slots: &[Slot]) -> Vec<ColumnId> {
        slots.iter().map(|slot| self.slot_column(slot)).collect()
    }

    /// Each slot under the name that a table made from the row gives it.
    pub(super) fn by_own_names(&mut self, row: &Row) -> Vec<Filled> {
        let mut filled = Vec::with_capacity(row.slots.len());
        for (position, slot) in row.slots.iter().enumerate() {
            let name = match slot {
                // `"a"` keeps its quotes only beside an `a`, which is another column.
                Slot::Known(name, _)
                    if name.case == Case::QuotedLower && !row.find(&Name::exact(&name.text)).is_empty() =>
                {
                    Name::exact(format!("\"{}\"", name.text))
                }
                Slot::Known(name, _) => name.clone(),
                Slot::Tail(_) => Name::star(),
            };
            let span = row.spans.get(position).copied().unwrap_or(self.place);
            filled.push(Filled { name, column: self.slot_column(slot), span });
        }
        if let Some(recording) = &mut self.recording {
            recording.naming_columns.extend(filled.iter().map(|filled| filled.column));
        }
        filled
    }

    /// The row's first `width` columns by position, as far as it has them.
    /// With `is_whole`, the row has just that many, so those after its last tail can be counted from the end.
    /// Each position that falls in a tail is a guess at all that could be there.
    pub(super) fn by_position(&mut self, row: &Row, width: usize, is_whole: bool) -> Vec<ColumnId> {
        if let Some(variable) = self.lone_variable(row) {
            return self.variable_positions(variable, width);
        }
        let (leading, trailing) = row.known_ends();
        let (slots, trailing) = (row.slots(), if is_whole { trailing.min(width.saturating_sub(leading)) } else { 0 });
        let mut columns = self.columns_of(&slots[..leading.min(width)]);
        if leading < slots.len() && leading < width {
            let candidates = self.columns_of(&slots[leading..slots.len() - trailing]);
            let certainty = if candidates.len() == 1 { Certainty::Inferred } else { Certainty::Ambiguous };
            let unplaced = self.plan.add_column(Name::star(), Definition::Guess(certainty, candidates));
            columns.resize(width - trailing, unplaced);
            columns.extend(self.columns_of(&slots[slots.len() - trailing..]));
        }
        columns
    }

    /// The row as a table or a subquery has it, in a dialect that numbers the names that come again.
    pub(super) fn with_distinct_names(&self, mut row: Row) -> Row {
        let Some(separator) = self.rules.repeated_name_separator else { return row };
        let mut repeats: FxHashMap<Text, usize> = FxHashMap::default();
        for slot in &mut row.slots {
            let Slot::Known(name, _) = slot else { continue };
            while let Some(count) = repeats.get_mut(&name.text) {
                *count += 1;
                *name = Name::exact(format!("{}{separator}{count}", name.text));
            }
            repeats.insert(name.text.clone(), 0);
        }
        Row { index: OnceCell::new(), ..row }
    }

    /// The row with its first columns renamed, as by `t (a, b)`.
    pub(super) fn with_column_names(&mut self, row: Row, names: &[Name]) -> Row {
        if names.is_empty() {
            return row;
        }
        // Only some dialects allow a list that is too short, so one that reaches a tail is taken to be whole.
        let is_whole = names.len() >= row.slots().len();
        let mut columns = self.by_position(&row, names.len(), is_whole);
        columns.resize_with(names.len(), || self.plan.add_column(Name::star(), Definition::Unknown));
        let item = Item::Listed(self.place.end);
        let renamed =
            names.iter().zip(columns).map(|(name, id)| Slot::Known(name.clone(), self.record_item(id, name, item)));
        let kept_from = if is_whole { row.slots().len() } else { names.len().min(row.known_ends().0) };
        renamed.chain(row.slots()[kept_from..].iter().cloned()).collect()
    }
}
