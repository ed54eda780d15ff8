//! What OpenLineage calls a transformation: one way in which an input field is used.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Definitions, Edge, OperationKind, RowEdge, RowKind, Text, Transformation};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Usage {
    #[serde(rename = "type")]
    pub kind: Text,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subtype: Option<Text>,
    pub masking: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<Text>,
}

impl Usage {
    pub fn new(kind: &str, subtype: &str, description: Option<Text>, masking: bool) -> Self {
        Self { kind: kind.into(), subtype: Some(subtype.into()), masking, description }
    }

    /// The clause, if it decides only rows. A condition or a window's key decides a value.
    pub fn row_kind(&self) -> Option<RowKind> {
        RowKind::named(&self.subtype.as_ref().filter(|_| self.kind == "INDIRECT")?.to_lowercase())
    }

    pub fn transformation(&self) -> Option<Transformation> {
        match self.subtype.as_deref() {
            _ if self.kind == "INDIRECT" => Some(Transformation::Transformation),
            Some("IDENTITY") if !self.masking => Some(Transformation::Identity),
            Some("AGGREGATION") => Some(Transformation::Aggregation),
            subtype => (subtype.is_some() || self.masking).then_some(Transformation::Transformation),
        }
    }
}

pub fn usages(definitions: &Definitions, edge: &Edge) -> Vec<Usage> {
    let roles = definitions.roles_of(edge);
    let mut operations = edge.derivations.iter().flat_map(|derivation| &derivation.operations);
    let is_aggregated = edge.transformation == Some(Transformation::Aggregation)
        || operations.any(|operation| operation.kind == OperationKind::Aggregate);
    let direct = match () {
        () if edge.transformation.is_none() && edge.expression.is_none() => return Vec::new(),
        () if edge.is_copy() => Some(("IDENTITY", None)),
        () if !(roles.clear || roles.hashed || roles.counted) => None,
        () => Some((if is_aggregated { "AGGREGATION" } else { "TRANSFORMATION" }, edge.expression.clone())),
    };
    let direct = direct.map(|(subtype, text)| Usage::new("DIRECT", subtype, text, !roles.clear && !edge.is_copy()));
    let indirect = [("CONDITIONAL", roles.conditional), ("WINDOW", roles.window)].into_iter().filter(|role| role.1);
    let indirect = indirect.map(|(subtype, _)| Usage::new("INDIRECT", subtype, edge.expression.clone(), false));
    direct.into_iter().chain(indirect).collect()
}

/// A row edge does not say which of its conditions is of which kind.
pub fn row_usages(edge: &RowEdge) -> Vec<Usage> {
    let conditions = Text::from(edge.conditions.iter().map(Text::as_str).collect::<Vec<_>>().join("; "));
    let usage = |kind: &str| {
        let description = (["filter", "join"].contains(&kind) && !conditions.is_empty()).then(|| conditions.clone());
        Usage::new("INDIRECT", &kind.to_uppercase(), description, false)
    };
    edge.kinds.iter().map(|kind| kind.as_str()).collect::<BTreeSet<_>>().into_iter().map(usage).collect()
}
