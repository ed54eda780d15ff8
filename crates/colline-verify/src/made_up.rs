//! Makes up seeded rows for a model's inputs, such that its joins match and its filters pass.
//!
//! Each row is about one of a few subjects, and every column that is joined holds that subject's value. A column that
//! is compared with constants mostly holds those. The times of all rows fall within a few days.

use std::sync::Arc;

use chrono::{NaiveDateTime, TimeDelta};
use colline_graph::ColumnRef;
use colline_sql::{DataKind, Hints, Wish};
use fastrand::Rng;
use petgraph::unionfind::UnionFind;

use crate::supply::Supplied;
use crate::table::{Cell, Column, Table, type_of};
use crate::values::{START, moment, nth, shifted, spelled, spells};
use crate::{Engine, Rows};

/// How a set of rows is made.
struct Recipe {
    subjects: usize,
    rows_per_subject: usize,
    /// How many rows a table has for each constant of its column that has the most.
    rows_per_constant: usize,
    /// The share of values that are NULL, and of rows that match nothing.
    nulls: f32,
    strays: f32,
    /// The share of a compared column's values that are its constants.
    wished: f32,
    /// Times are spread over so many hours.
    hours: i64,
}

const RECIPES: [Recipe; 4] = [
    Recipe {
        subjects: 8,
        rows_per_subject: 3,
        rows_per_constant: 3,
        nulls: 0.08,
        strays: 0.0,
        wished: 0.85,
        hours: 20,
    },
    // One row for each subject, so that no join multiplies rows.
    Recipe {
        subjects: 30,
        rows_per_subject: 1,
        rows_per_constant: 1,
        nulls: 0.25,
        strays: 0.2,
        wished: 0.6,
        hours: 20,
    },
    Recipe {
        subjects: 6,
        rows_per_subject: 5,
        rows_per_constant: 8,
        nulls: 0.02,
        strays: 0.0,
        wished: 0.97,
        hours: 120,
    },
    Recipe {
        subjects: 20,
        rows_per_subject: 3,
        rows_per_constant: 5,
        nulls: 0.45,
        strays: 0.15,
        wished: 0.5,
        hours: 2_000,
    },
];

const MAX_ROWS: usize = 400;

/// The sets of rows to try, in order: each is the inputs' own samples, or has the number of a recipe.
pub(crate) fn sets_of_rows(inputs: &[Arc<Supplied>]) -> Vec<(Rows, Option<usize>)> {
    let mut sets: Vec<_> =
        (0..RECIPES.len()).filter(|_| !inputs.is_empty()).map(|number| (Rows::MadeUp, Some(number))).collect();
    match inputs.iter().map(|input| input.rows).min().unwrap_or(Rows::Seeds) {
        // What a model gave from made-up rows has a shape that nothing here may know of.
        Rows::MadeUp if inputs.iter().any(|input| !input.sample.rows.is_empty()) => {
            sets.insert(1, (Rows::MadeUp, None))
        }
        Rows::MadeUp => {}
        real => sets.insert(0, (real, None)),
    }
    sets
}

/// What is known of one column, and of those that it is joined to.
#[derive(Clone, Default)]
struct Needs {
    equals: Vec<String>,
    near: Vec<String>,
    used_as: Option<DataKind>,
    cast_to: Option<DataKind>,
    is_list: bool,
    is_joined: bool,
    repeats: bool,
    /// The type of a column that it is joined to.
    partner_type: Option<String>,
}

pub(crate) fn tables(
    inputs: &[Arc<Supplied>],
    hints: &Hints,
    recipe: Option<usize>,
    engine: &dyn Engine,
) -> Vec<Table> {
    let mut all_needs = needs(inputs, hints).into_iter();
    let table = |(input, position): (&Arc<Supplied>, u64)| {
        let needs: Vec<Needs> = all_needs.by_ref().take(input.sample.columns.len()).collect();
        let is_typed = input.sample.columns.iter().all(|column| column.data_type.is_some());
        if recipe.is_none() && !input.sample.rows.is_empty() && (is_typed || input.rows != Rows::MadeUp) {
            return input.sample.clone();
        }
        let number = recipe.unwrap_or(0);
        Maker { input, recipe: &RECIPES[number], rng: Rng::with_seed(100 * position + number as u64), engine }
            .table(&needs)
    };
    inputs.iter().zip(0..).map(table).collect()
}

/// For each column of each input in turn.
fn needs(inputs: &[Arc<Supplied>], hints: &Hints) -> Vec<Needs> {
    let columns: Vec<&Column> = inputs.iter().flat_map(|input| &input.sample.columns).collect();
    let position = |wanted: &ColumnRef| {
        let input = inputs.iter().position(|input| input.id == wanted.table)?;
        let before: usize = inputs[..input].iter().map(|input| input.sample.columns.len()).sum();
        Some(before + inputs[input].sample.position(&wanted.column)?)
    };
    let (mut classes, mut needs) = (UnionFind::new(columns.len()), vec![Needs::default(); columns.len()]);
    let pairs: Vec<(usize, usize)> = hints.equal.iter().filter_map(|[a, b]| position(a).zip(position(b))).collect();
    // Columns of unlike types meet only through a function, and cannot hold the same values.
    let family = |at: usize| {
        columns[at].kind().map(|kind| matches!(kind, DataKind::Date | DataKind::Timestamp | DataKind::ZonedTimestamp))
    };
    let pairs = pairs.into_iter().filter(|(a, b)| family(*a).zip(family(*b)).is_none_or(|(a, b)| a == b));
    let pairs: Vec<_> = pairs.inspect(|(a, b)| _ = classes.union(*a, *b)).collect();
    pairs.iter().for_each(|(a, _)| needs[classes.find(*a)].is_joined = true);
    for (at, column) in columns.iter().enumerate() {
        let class = &mut needs[classes.find(at)];
        class.partner_type = class.partner_type.take().or(column.data_type.clone());
    }
    for (at, wish) in hints.wishes.iter().filter_map(|(column, wish)| Some((position(column)?, wish))) {
        let class = &mut needs[classes.find(at)];
        match wish {
            Wish::Equals(text) if !class.equals.contains(text) => class.equals.push(text.clone()),
            Wish::Near(text) if !class.near.contains(text) => class.near.push(text.clone()),
            Wish::Equals(_) | Wish::Near(_) => {}
            Wish::Kind(kind) => class.used_as = class.used_as.or(Some(*kind)),
            Wish::CastTo(kind) => class.cast_to = class.cast_to.filter(|own| *own != DataKind::Text).or(Some(*kind)),
            Wish::List => class.is_list = true,
            Wish::Repeats => class.repeats = true,
        }
    }
    (0..columns.len()).map(|at| needs[classes.find(at)].clone()).collect()
}

fn guessed_type(name: &str, needs: &Needs) -> String {
    let name = name.to_lowercase();
    let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let by_name = match () {
        () if needs.is_joined => DataKind::Integer,
        () if ends(&["_at", "time", "timestamp", "_ts"]) => DataKind::Timestamp,
        () if ends(&["date", "_on", "_day"]) => DataKind::Date,
        () if name.starts_with("is_") || name.starts_with("has_") => DataKind::Boolean,
        () if ends(&["name", "email", "status", "type", "code", "description", "category"]) => DataKind::Text,
        () => DataKind::Integer,
    };
    let has_fraction = || needs.equals.iter().chain(&needs.near).any(|text| text.contains('.'));
    match (&needs.partner_type, needs.used_as.or(needs.cast_to).unwrap_or(by_name)) {
        (Some(partner), _) => partner.clone(),
        _ if needs.is_list => "INTEGER[]".into(),
        (_, DataKind::Integer) if has_fraction() => type_of(DataKind::Float).into(),
        (_, kind) => type_of(kind).into(),
    }
}

struct Maker<'m> {
    input: &'m Supplied,
    recipe: &'m Recipe,
    rng: Rng,
    engine: &'m dyn Engine,
}

impl Maker<'_> {
    fn table(mut self, needs: &[Needs]) -> Table {
        let recipe = self.recipe;
        let is_key = |at: usize| self.input.unique[at] && needs[at].is_joined;
        let constants = needs.iter().map(|own| own.equals.len()).max().unwrap_or(0);
        let usual =
            if (0..needs.len()).any(is_key) { recipe.subjects + 2 } else { recipe.subjects * recipe.rows_per_subject };
        let count = usual.max(constants * recipe.rows_per_constant).min(MAX_ROWS);
        let stray = |rng: &mut Rng| if rng.f32() < recipe.strays { recipe.subjects + rng.usize(..100) } else { 0 };
        let subjects: Vec<usize> = (0..count).map(|row| row % recipe.subjects + stray(&mut self.rng)).collect();

        let mut table = Table { columns: Vec::new(), rows: vec![Vec::new(); count] };
        for (at, (own, needs)) in self.input.sample.columns.iter().zip(needs).enumerate() {
            let column = Column {
                data_type: own.data_type.clone().or_else(|| Some(guessed_type(&own.name, needs))),
                ..own.clone()
            };
            let seen: Vec<&String> =
                self.input.sample.values(at).flatten().filter(|_| own.data_type.is_some()).collect();
            let is_time = matches!(column.kind(), Some(DataKind::Timestamp | DataKind::ZonedTimestamp));
            let is_group =
                needs.repeats && !is_time && needs.equals.len() + needs.near.len() == 0 && recipe.strays == 0.0;
            // In its own order, so that one column's constants meet each of another's.
            let mut turns: Vec<usize> = (0..count).collect();
            self.rng.shuffle(&mut turns);
            for (row, cells) in table.rows.iter_mut().enumerate() {
                cells.push(match self.input.unique[at] {
                    true => self.identified(&column, needs, row, &seen),
                    // A subject has several times, and they are the same in every table.
                    false if needs.is_joined && is_time => self.identified(&column, needs, row, &seen),
                    false if needs.is_joined || is_group => self.identified(&column, needs, subjects[row], &seen),
                    false if self.rng.f32() < recipe.nulls => None,
                    false => self.any(&column, needs, turns[row], &seen),
                });
            }
            table.columns.push(column);
        }
        table
    }

    /// The kind that its values must spell, which for text is what it is cast to.
    fn kind(column: &Column, needs: &Needs) -> Option<DataKind> {
        column.kind().map(|kind| if kind == DataKind::Text { needs.cast_to.unwrap_or(kind) } else { kind })
    }

    /// The value that this subject has in every table.
    fn identified(&mut self, column: &Column, needs: &Needs, subject: usize, seen: &[&String]) -> Cell {
        let Some(kind) = Self::kind(column, needs) else { return self.of_other_type(column, subject + 1, seen) };
        let wished = needs.equals.iter().filter(|text| spells(text, kind)).nth(subject);
        Some(wished.cloned().unwrap_or_else(|| nth(subject as i64 + 1, kind)))
    }

    fn any(&mut self, column: &Column, needs: &Needs, turn: usize, seen: &[&String]) -> Cell {
        let Some(kind) = Self::kind(column, needs) else { return self.of_other_type(column, turn + 1, seen) };
        let fitting =
            |texts: &'_ [String]| -> Vec<String> { texts.iter().filter(|text| spells(text, kind)).cloned().collect() };
        let (equals, near) = (fitting(&needs.equals), fitting(&needs.near));
        // With few constants, other values are wanted too, for `<>` and ELSE.
        let share = if equals.len() > 1 { self.recipe.wished } else { self.recipe.wished.min(0.7) };
        if !equals.is_empty() && self.rng.f32() < share {
            return Some(equals[turn % equals.len()].clone());
        }
        if !near.is_empty() && self.rng.f32() < 0.7 {
            return Some(self.near(&near, kind));
        }
        Some(match kind {
            DataKind::Text if !seen.is_empty() && self.rng.f32() < 0.8 => seen[self.rng.usize(..seen.len())].clone(),
            // Text that no one has seen may be cast further on, and digits suit most uses.
            DataKind::Text if needs.used_as.is_none() => self.rng.u32(1..100).to_string(),
            DataKind::Text => format!("{} {}", ["Ab", "cd", "Ef gh", "ij-K"][self.rng.usize(..4)], self.rng.u32(1..30)),
            DataKind::Integer | DataKind::BigInteger => self.rng.u32(1..100).to_string(),
            DataKind::Decimal | DataKind::Float => format!("{}.{}", self.rng.u32(1..100), 25 * self.rng.u32(..4)),
            DataKind::Boolean => (self.rng.f32() < 0.6).to_string(),
            DataKind::Date | DataKind::Time | DataKind::Timestamp | DataKind::ZonedTimestamp => {
                spelled(self.time(&column.name, near.first().and_then(|text| moment(text)), kind), kind)
            }
        })
    }

    /// On one side of a bound, or between two.
    fn near(&mut self, bounds: &[String], kind: DataKind) -> String {
        let [a, b] = [(); 2].map(|()| &bounds[self.rng.usize(..bounds.len())]);
        match (a.parse::<f64>(), b.parse::<f64>()) {
            (Ok(a), Ok(b)) if kind.is_number() => {
                let reach = if a == b {
                    (a.abs() / 2.0).max(3.0) * (2.0 * self.rng.f64() - 0.8)
                } else {
                    (b - a) * self.rng.f64()
                };
                format!("{:.*}", if kind.is_integer() { 0 } else { 2 }, a + reach)
            }
            _ => shifted(a, kind, self.rng.i64(-20..20)).unwrap_or_else(|| a.clone()),
        }
    }

    /// What starts something is early, and what ends it late, so that the other times lie between.
    fn time(&mut self, name: &str, start: Option<NaiveDateTime>, kind: DataKind) -> NaiveDateTime {
        let name = name.to_lowercase();
        let has =
            |words: &[&str]| words.iter().any(|word| name.starts_with(word) || name.contains(&format!("_{word}")));
        let span = 60 * if kind == DataKind::Date { 24 * 60 } else { self.recipe.hours };
        let minutes = match () {
            () if has(&["intime", "admit", "begin", "from", "created"]) => self.rng.i64(0..span / 10),
            () if has(&["end", "outtime", "disch", "stop", "until", "to_", "expire", "death"])
                || name.ends_with("_to") =>
            {
                span + self.rng.i64(0..span)
            }
            () => self.rng.i64(0..span),
        };
        start.unwrap_or(START) + TimeDelta::minutes(minutes)
    }

    fn of_other_type(&mut self, column: &Column, number: usize, seen: &[&String]) -> Cell {
        if let Some(kind) = column.item_kind() {
            let items: Vec<String> = (0..self.rng.usize(1..4)).map(|_| nth(self.rng.i64(1..9), kind)).collect();
            return Some(self.engine.list(&items));
        }
        match &*column.type_name().to_lowercase() {
            "uuid" => Some(format!("00000000-0000-4000-8000-{number:012}")),
            _ if !seen.is_empty() => Some(seen[number % seen.len()].clone()),
            "json" | "jsonb" => Some(format!("{{\"id\": {number}}}")),
            "interval" => Some(format!("{number} hours")),
            _ => None,
        }
    }
}
