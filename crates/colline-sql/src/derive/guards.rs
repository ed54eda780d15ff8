//! Adds what the conditions around a statement decide: the rows that it writes, and the values that it assigns.

use colline_graph::{Certainty, Clause, ClauseKind, Digest, Part, Role, RowEdge, RowKind, Text, marker};

use super::{Kind, Places, ReadLineage, Reading, StatementLineage, ValueEdge, WriteLineage, deletion};
use crate::plan::{Dataset, Mode};
use crate::summary::whole_column;
use crate::syntax::{Choice, Control, VariableId};

impl StatementLineage {
    /// `entry` holds the conditions under which the statement's routine is called.
    pub(crate) fn add_guards(&mut self, control: &Control, entry: Option<VariableId>) {
        let mut read = Vec::new();
        for write in self.writes.iter_mut().filter(|write| write.mode != Mode::Standing) {
            let is_assignment = matches!(write.target, Dataset::Variable(_)) && write.mode != Mode::Passed;
            let decides_values = is_assignment && control.choice != Choice::Rows && !write.columns.is_empty();
            // What a routine assigns after it may have ended matters only to its caller, or to what it writes later.
            let early_exit = control.early_exit.filter(|_| !decides_values || control.choice == Choice::Outputs);
            let entry = entry.filter(|_| !is_assignment && !write.target.is_result());
            for (guard, conditions) in [(control.guard, &control.conditions[..]), (early_exit, &[]), (entry, &[])] {
                let Some(guard) = guard.filter(|guard| write.target != Dataset::Variable(*guard)) else { continue };
                let reading = Reading { dataset: Dataset::Variable(guard), after_write: false };
                if decides_values {
                    decide_values(write, &reading, conditions);
                } else {
                    decide_rows(write, &reading, conditions);
                }
                if !read.contains(&reading) {
                    read.push(reading);
                }
            }
        }
        if !read.is_empty() && control.guard.is_some() {
            self.clauses.extend(control.conditions.iter().map(|condition| (clause(condition), None)));
        }
        read.retain(|reading| self.reads.iter().all(|known| known.reading != *reading));
        for reading in read {
            self.inputs.push(reading.dataset.clone());
            self.reads.push(ReadLineage { reading, places: Places::default() });
        }
    }
}

fn clause(condition: &Text) -> Clause {
    let mut clause = Clause::new(ClauseKind::Filter, vec![Part::Text(format!("IF {condition}").into())]);
    clause.digest = Some(Digest::EMPTY.with_text("IF").with_text(condition));
    clause
}

fn decide_values(write: &mut WriteLineage, guard: &Reading, conditions: &[Text]) {
    let expression: Text = conditions.first().map_or("IF …".into(), |condition| format!("IF {condition}").into());
    for column in &write.columns {
        // The star would give the guard to the whole value a second time.
        if *column == whole_column()
            && write.columns.iter().any(|other| *other == marker::STAR)
            && write.columns.len() == 2
        {
            continue;
        }
        let edge = ValueEdge {
            source_column: whole_column(),
            target_column: column.clone(),
            kind: Some(Kind::Transformation),
            expression: Some(expression.clone()),
            certainty: Certainty::Exact,
            roles: Role::Condition.into(),
            derivations: Box::default(),
            derivations_omitted: 0,
            except: Box::default(),
            by_star: false,
            fields: Box::default(),
        };
        write.edges.push((guard.clone(), edge));
    }
}

fn decide_rows(write: &mut WriteLineage, guard: &Reading, conditions: &[Text]) {
    let mut edge = RowEdge::new("", whole_column(), "", RowKind::Filter);
    edge.conditions = conditions.to_vec();
    if write.mode == Mode::Delete {
        write.edges.push((guard.clone(), deletion(&edge)));
    }
    write.row_edges.push((guard.clone(), edge));
}
