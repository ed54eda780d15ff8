//! The `ontology` command, and the ontology's exports.

use std::io::{self, Write};

use colline::ColumnRef;
use colline_graph::query::ShortNames;
use colline_ontology::{Evidence, Format as OntologyFormat, Measure, Ontology, Term, is_absolute_iri};
use colline_project::Depth;

use super::arguments::Writing;
use super::inputs::Inputs;
use super::output::{Printing, Tone, printable, say, toned, write_json};
use super::summary::counted;
use super::{Failure, Outcome, diagnostics};

pub(super) fn show(printing: &Printing, inputs: Inputs) -> Result<Outcome, Failure> {
    let config = inputs.config()?;
    inputs.with_depth(Depth::Plans, |analysis| {
        let ontology = analysis.ontology(&config.ontology, None)?;
        printing.write(
            |out| write_json(&ontology, out),
            |out| write_text(&ontology, &ShortNames::new(&analysis.lineage), out),
        )?;
        diagnostics::warn(analysis.lineage.diagnostics());
        Ok(warn(&ontology, config.strict))
    })
}

pub(super) fn export(format: OntologyFormat, writing: &Writing, mut inputs: Inputs) -> Result<Outcome, Failure> {
    let iri = (format == OntologyFormat::Owl).then(|| inputs.take_namespace()).flatten();
    let mut config = inputs.config()?;
    config.ontology.iri = iri.or(config.ontology.iri);
    if let Some(iri) = config.ontology.iri.as_ref().filter(|iri| !is_absolute_iri(iri)) {
        return Err(Failure::Refused(format!("{iri} is not an absolute IRI, such as https://example.com/ontology")));
    }
    inputs.with_depth(Depth::Plans, |analysis| {
        let ontology = analysis.ontology(&config.ontology, writing.output.file.as_deref())?;
        diagnostics::warn(analysis.lineage.diagnostics());
        let outcome = warn(&ontology, config.strict);
        let exported = match colline_ontology::export(&ontology, &analysis.lineage, format) {
            Ok(exported) => exported,
            Err(causes) => {
                say(&format!("warning: there is nothing to export: {}", causes[0]));
                causes[1..].iter().for_each(|cause| say(&format!("warning: left out {cause}")));
                return Ok(Outcome::Findings);
            }
        };
        exported.omitted_measures.iter().for_each(|cause| say(&format!("warning: left out {cause}")));
        writing.output.write(|out| out.write_all(exported.text.as_bytes()))?;
        std::mem::forget(ontology);
        Ok(outcome)
    })
}

/// Under `--strict`, a warning or a violation is a finding.
fn warn(ontology: &Ontology, strict: bool) -> Outcome {
    ontology.warnings.iter().for_each(|warning| say(&format!("warning: {warning}")));
    ontology.violations().for_each(|(rule, violation)| say(&format!("warning: {violation} [{rule}]")));
    let has_findings = !ontology.warnings.is_empty() || ontology.violations().next().is_some();
    if strict && has_findings { Outcome::Findings } else { Outcome::Done }
}

fn details(evidence: &[Evidence]) -> String {
    evidence.iter().map(|own| own.detail.as_str()).collect::<Vec<_>>().join("; ")
}

fn write_text(ontology: &Ontology, names: &ShortNames, out: &mut dyn Write) -> io::Result<()> {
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
    let sections: [(&str, Vec<String>); 5] = [
        ("Entities", entities),
        ("Relationships", relationships.collect()),
        ("Measures", ontology.measures.iter().flat_map(|measure| measure_lines(measure, &name)).collect()),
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
