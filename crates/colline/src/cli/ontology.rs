//! The `ontology` command, and the ontology's exports.

use std::io::{self, Write};

use colline::export::{ExportError, MeasuresOver, Ontology, OntologyFormat, OntologyOptions};
use colline::{ColumnRef, Project};
use colline_graph::query::ShortNames;
use colline_ontology::{Evidence, Measure, Term};
use colline_project::Depth;

use super::arguments::{Over, Writing};
use super::inputs::Inputs;
use super::output::{Printing, Tone, printable, say, toned, write_json};
use super::summary::counted;
use super::{Failure, Outcome, diagnostics};

fn options(over: Option<Over>) -> OntologyOptions {
    match over {
        Some(Over::Sources) => OntologyOptions::default().over(MeasuresOver::Sources),
        Some(Over::Models) => OntologyOptions::default().over(MeasuresOver::Models),
        None => OntologyOptions::default(),
    }
}

pub(super) fn show(
    suggests: bool,
    over: Option<Over>,
    printing: &Printing,
    inputs: Inputs,
) -> Result<Outcome, Failure> {
    inputs.with_project(Depth::Plans, |project| {
        let ontology = Ontology::of(project, &options(over).suggest(suggests))?;
        printing.write(
            |out| write_json(&ontology, out),
            |out| {
                if suggests {
                    return out.write_all(ontology.suggested_definitions().as_bytes());
                }
                write_text(ontology.derived(), &ShortNames::new(project.lineage()), out)
            },
        )?;
        Ok(warn(project, &ontology))
    })
}

pub(super) fn export(format: OntologyFormat, writing: &Writing, mut inputs: Inputs) -> Result<Outcome, Failure> {
    let mut options = options(writing.over);
    if format == OntologyFormat::Owl
        && let Some(iri) = inputs.take_namespace()
    {
        options = options.iri(iri);
    }
    if let Some(file) = &writing.output.file {
        options = options.destination(file);
    }
    inputs.with_project(Depth::Plans, |project| {
        let ontology = Ontology::of(project, &options)?;
        let exported = match ontology.export(format) {
            Err(ExportError::Empty { cause, left_out, .. }) => {
                warn(project, &ontology);
                let outcome = super::export::nothing(&cause);
                warn_of_omissions(&left_out);
                return outcome;
            }
            exported => exported?,
        };
        let outcome = warn(project, &ontology);
        warn_of_omissions(&exported.left_out);
        writing.output.write(|out| out.write_all(exported.text.as_bytes()))?;
        std::mem::forget(ontology);
        Ok(outcome)
    })
}

/// Under `--strict`, a warning or a violation is a finding.
fn warn(project: &Project, ontology: &Ontology) -> Outcome {
    diagnostics::warn(project.lineage().diagnostics());
    let warnings = [ontology.warnings(), ontology.violations()].concat();
    for warning in &warnings {
        say(&format!("warning: {warning}"));
    }
    if project.config().strict && !warnings.is_empty() { Outcome::Findings } else { Outcome::Done }
}

fn warn_of_omissions(left_out: &[String]) {
    for measure in left_out {
        say(&format!("warning: left out {measure}"));
    }
}

fn details(evidence: &[Evidence]) -> String {
    evidence.iter().map(|own| own.detail.as_str()).collect::<Vec<_>>().join("; ")
}

fn write_text(ontology: &colline_ontology::Ontology, names: &ShortNames, out: &mut dyn Write) -> io::Result<()> {
    let name = |column: &ColumnRef| format!("{}.{}", names.of(&column.table), column.column);
    let mut entities = Vec::new();
    for entity in &ontology.entities {
        entities.push(format!("{} ({})", entity.name, entity.confidence.as_str()));
        entities.extend(entity.term.iter().map(|term| format!("  {}", defined(term))));
        for key in &entity.keys {
            let doubt = if key.unique { "" } else { ", not known to be unique" };
            entities.push(format!("  key {}{doubt}: {}", name(&key.column), details(&key.evidence)));
        }
    }
    let relationships = ontology.relationships.iter().flat_map(|own| {
        let from = own.from_entity.clone().unwrap_or_else(|| format!("table {}", names.of(&own.from.table)));
        let facts =
            [own.cardinality.map(|own| own.as_str()), own.tested.then_some("tested"), Some(own.confidence.as_str())];
        [
            format!("{from} -> {} ({})", own.to_entity, facts.into_iter().flatten().collect::<Vec<_>>().join(", ")),
            format!("  {} -> {}: {}", name(&own.from), name(&own.to), details(&own.evidence)),
        ]
    });
    let rules = ontology.rules.iter().flat_map(|rule| {
        let verdict =
            if rule.violations.is_empty() { "kept".into() } else { counted(rule.violations.len(), "violation") };
        [format!("{}: {verdict}", rule.name)].into_iter().chain(rule.violations.iter().map(|own| format!("  {own}")))
    });
    let references = ontology.references.iter().map(|own| {
        let (from, to) = (own.from_columns.join(", "), own.to_columns.join(", "));
        format!("{} ({from}) -> {} ({to}): {}", names.of(&own.from), names.of(&own.to), details(&own.evidence))
    });
    let same_formulas = ontology.same_formulas.iter().flat_map(|same| {
        [same.formula.clone()].into_iter().chain(same.metrics.iter().map(|metric| format!("  {}", name(metric))))
    });
    let sections: [(&str, Vec<String>); 7] = [
        ("Entities", entities),
        ("Relationships", relationships.collect()),
        ("Other foreign keys", references.collect()),
        ("Measures", ontology.measures.iter().flat_map(|measure| measure_lines(measure, &name)).collect()),
        ("One formula under several names", same_formulas.collect()),
        ("Terms", ontology.terms.iter().map(defined).collect()),
        ("Rules", rules.collect()),
    ];
    for (heading, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        writeln!(out, "{}", toned(Tone::Heading, heading))?;
        lines.iter().try_for_each(|line| writeln!(out, "  {}", printable(line)))?;
        writeln!(out)?;
    }
    let unsafe_count = ontology.measures.iter().filter(|measure| measure.fault.is_some()).count();
    writeln!(
        out,
        "{} {}, {} and {}{}.",
        ontology.entities.len(),
        if ontology.entities.len() == 1 { "entity" } else { "entities" },
        counted(ontology.relationships.len(), "relationship"),
        counted(ontology.measures.len(), "measure"),
        if unsafe_count > 0 { format!(" ({unsafe_count} unsafe)") } else { String::new() },
    )?;
    if !ontology.packs.is_empty() {
        writeln!(out, "Packs: {}.", printable(&ontology.packs.join(", ")))?;
    }
    Ok(())
}

fn defined(term: &Term) -> String {
    let definition =
        term.definition.iter().map(|text| format!(": {}", text.split_whitespace().collect::<Vec<_>>().join(" ")));
    let iri = term.iri.iter().map(|iri| format!(" <{iri}>"));
    [term.name.clone()].into_iter().chain(iri).chain(definition).collect()
}

fn measure_lines(measure: &Measure, name: &dyn Fn(&ColumnRef) -> String) -> Vec<String> {
    let of = measure.entity.as_ref().map(|entity| format!("of {entity}"));
    let per_row =
        (!measure.aggregate && measure.fault.is_none() && !measure.sources.is_empty()).then(|| "per row".into());
    let facts = [of, per_row, Some(measure.term.status.as_str().into()), Some(measure.confidence.as_str().into())];
    let held = measure.composed_from.as_ref().map(name);
    let formula = measure.formula.as_ref().map(|formula| match held.filter(|held| held != formula) {
        Some(held) if formula.contains("(*)") => format!("  {held} = {formula} of {}", measure.sources.join(", ")),
        Some(held) => format!("  {held} = {formula}"),
        None => format!("  {formula}"),
    });
    let lines = [
        Some(format!("{} ({})", measure.name, facts.into_iter().flatten().collect::<Vec<String>>().join(", "))),
        Some(format!("  {}", defined(&measure.term))),
        formula,
        measure.fault.as_ref().map(|fault| format!("  unsafe: {fault}")),
    ];
    lines.into_iter().flatten().collect()
}
