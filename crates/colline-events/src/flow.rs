//! What feeds one output of one job today.

use std::collections::BTreeSet;

use colline_graph::{Certainty, Diagnostic, Identity, Text, marker};

use crate::report::Place;
use crate::{Field, Key, Link, Slot};

pub struct Flow {
    pub job: Option<Identity>,
    pub output: Option<Identity>,
    /// The sources of its links among them.
    pub inputs: BTreeSet<Identity>,
    /// It is fed by all that its job reads, too.
    pub reads_all: bool,
    pub links: Vec<Link>,
    pub(crate) problems: Vec<Diagnostic>,
    pub(crate) place: Option<Place>,
}

impl Flow {
    pub(crate) fn new(job: Option<Identity>, output: Option<Identity>) -> Self {
        Self {
            job,
            output,
            inputs: BTreeSet::new(),
            reads_all: false,
            links: Vec::new(),
            problems: Vec::new(),
            place: None,
        }
    }

    /// The key of its job or, if it has none, of its slot.
    pub fn owner(&self) -> Key {
        Slot::owner_of(self.job.as_ref(), self.output.as_ref())
    }

    #[must_use]
    pub fn without_columns(self) -> Self {
        Self { links: Vec::new(), problems: Vec::new(), ..self }
    }

    /// Its SQL was read with its own run's schemas alone. Those that other events gave can expand a star, or settle a guess.
    pub fn settle<'f>(&mut self, fields_of: impl Fn(&Identity) -> &'f [Field]) {
        let is_named = |link: &&Link| link.column.as_deref().is_some_and(|column| column != marker::STAR);
        let named: BTreeSet<Text> = self.links.iter().filter(is_named).flat_map(|link| link.column.clone()).collect();
        for link in std::mem::take(&mut self.links) {
            let fields = fields_of(&link.source);
            if link.field == marker::STAR && !fields.is_empty() {
                let is_forwarded = link.column.as_deref() == Some(marker::STAR);
                let is_taken =
                    |field: &&Field| !is_forwarded || !is_among(link.except.iter().chain(&named), &field.name);
                self.links.extend(fields.iter().filter(is_taken).map(|field| Link {
                    column: if is_forwarded { Some(field.name.clone()) } else { link.column.clone() },
                    field: field.name.clone(),
                    except: Vec::new(),
                    ..link.clone()
                }));
            } else if link.certainty != Certainty::Ambiguous
                || fields.is_empty()
                || is_among(fields.iter().map(|field| &field.name), &link.field)
            {
                self.links.push(link);
            }
        }
        self.links.sort();
        self.links.dedup_by(|next, kept| {
            let is_same = (&next.column, &next.source, &next.field) == (&kept.column, &kept.source, &kept.field);
            is_same.then(|| kept.absorb(next)).is_some()
        });
    }
}

fn is_among<'n>(mut names: impl Iterator<Item = &'n Text>, name: &str) -> bool {
    names.any(|own| own.eq_ignore_ascii_case(name))
}
