//! A word of the business, as people define it.

use serde::Serialize;

use crate::Place;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Term {
    pub name: String,
    /// A vocabulary or an Ossie model may give none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<String>,
    /// One that is not given is worked out from its columns.
    pub kind: Option<TermKind>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub synonyms: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Owner>,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grain: Option<String>,
    /// As they are written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<Placed>,
    /// What a measure is, in SQL, where no column holds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub formula: Option<Placed>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub filters: Vec<Placed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub currency: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub broader: Vec<Placed>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<Placed>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exceptions: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub iri: Option<String>,
    pub origin: Origin,
    #[serde(flatten)]
    pub place: Place,
}

/// A text, and the line that it is on.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Placed {
    pub text: String,
    #[serde(skip)]
    pub line: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TermKind {
    Entity,
    Measure,
    Term,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Definitions,
    Vocabulary,
    Ossie,
    Pack,
    SemanticLayer,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Draft,
    Agreed,
    Approved,
    Retired,
}

#[derive(Clone, Debug, Serialize)]
pub struct Owner {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
}

impl Origin {
    /// Whether someone wrote the term for the ontology, and so expects it in an export.
    pub(crate) fn is_authored(self) -> bool {
        !matches!(self, Self::Pack | Self::SemanticLayer)
    }
}

impl Status {
    pub(crate) const ALL: [Self; 4] = [Self::Draft, Self::Agreed, Self::Approved, Self::Retired];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Draft => "draft",
            Self::Agreed => "agreed",
            Self::Approved => "approved",
            Self::Retired => "retired",
        }
    }
}

impl Term {
    pub(crate) fn place_of(&self, part: &Placed) -> Place {
        Place { line: part.line.or(self.place.line), ..self.place.clone() }
    }

    /// Its name, then its synonyms.
    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        [&self.name].into_iter().chain(&self.synonyms)
    }
}

impl From<String> for Placed {
    fn from(text: String) -> Self {
        Self { text, line: None }
    }
}
