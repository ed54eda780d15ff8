//! The types of the viewer's data. `viewer/src/data/types.ts` is generated from them.

mod changes;
mod lineage;
mod ontology;

pub(crate) use changes::*;
pub(crate) use lineage::*;
pub(crate) use ontology::*;

#[test]
fn the_pages_types_are_these() {
    use ts_rs::{Config, TS};

    macro_rules! declarations {
        ($($name:ident)*) => {
            [$(format!("{}export {}\n", $name::docs().unwrap_or_default(), $name::decl(&Config::default()))),*]
        };
    }
    let declarations = declarations! {
        Header Subject TableOutline Usage Name Job Diagnostic Exposure Look LineKind Certainty TableDetails Column Field
        FieldEnd Marker KeyMark Test Stop Hop Value ValueRole Piece Reference ReferenceForm Break JobDetails Excerpt
        Ontology ColumnName Evidence Term Owner Entity EntityKey Relationship Measure Fault Rule Violation Changes
        Reached Finding Change Level
    };
    let text =
        format!("// Generated from crates/colline-viewer/src/model. Do not edit.\n\n{}", declarations.join("\n"));
    let text: String = text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
    let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../viewer/src/data/types.ts");
    if std::env::var_os("FILL_CASES").is_some() {
        std::fs::write(&file, &text).unwrap();
    }
    let stored = std::fs::read_to_string(file).unwrap().replace("\r\n", "\n");
    assert!(stored == text, "viewer/src/data/types.ts is stale; run the tests with FILL_CASES=1");
}
