use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{DiagnosticCode, Job, Text};

/// Something that could not be worked out. The lineage beside it is as complete as the rest allows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Diagnostic {
    /// The kind of problem.
    pub category: Category,
    /// What exactly it is about. One that is made by hand, or that an earlier release saved, has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, schemars(with = "Option<Text>"))]
    pub code: Option<DiagnosticCode>,
    /// The statement shape or clause that it is in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<Text>,
    /// The name that it is about, as written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<Text>,
    /// The cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Text>,
    /// The job whose lineage it makes incomplete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<Text>,
    /// The relative path of the source file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Text>,
    /// The line, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The column in that line, in characters from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    /// The line on which the text at fault ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end_line: Option<u32>,
    /// The column just after the text at fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end_column: Option<u32>,
}

impl Diagnostic {
    /// A diagnostic with no reference, cause or place yet.
    pub fn new(category: Category, subject: impl Into<Text>) -> Self {
        Self {
            category,
            code: None,
            subject: Some(subject.into()),
            reference: None,
            detail: None,
            job: None,
            file: None,
            line: None,
            column: None,
            end_line: None,
            end_column: None,
        }
    }

    /// A diagnostic with this code and its category, and with no reference, cause or place yet.
    pub fn of(code: DiagnosticCode, subject: impl Into<Text>) -> Self {
        let category = code.category();
        Self { code: Some(code), ..Self::new(category, subject) }
    }

    /// The diagnostic, about this name.
    #[must_use]
    pub fn with_reference(self, reference: impl Into<Text>) -> Self {
        Self { reference: Some(reference.into()), ..self }
    }

    /// The diagnostic, with this cause.
    #[must_use]
    pub fn with_detail(self, detail: impl Into<Text>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }

    /// The diagnostic, as one of this job and at its place.
    #[must_use]
    pub fn in_job(self, job: &Job) -> Self {
        Self {
            job: Some(job.name.clone()),
            file: job.file.clone(),
            line: job.line,
            column: None,
            end_line: None,
            end_column: None,
            ..self
        }
    }
}

/// The one-line message. That of an unresolved or ambiguous reference leaves `detail` out.
impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = self.subject.as_deref().unwrap_or("a statement");
        let reference = self.reference.as_deref().unwrap_or_default();
        match self.category {
            Category::Unresolved => return write!(formatter, "unresolved reference in {subject}: {reference}"),
            Category::Ambiguous => return write!(formatter, "ambiguous reference in {subject}: {reference}"),
            Category::NotModelled => write!(formatter, "not modelled: {subject}")?,
            Category::CatalogUnavailable => write!(formatter, "catalog lookup failed for {reference}")?,
            Category::Syntax if self.code == Some(DiagnosticCode::UnreadHistory) => {
                write!(formatter, "could not read {subject}")?;
            }
            Category::Syntax => write!(formatter, "syntax error in {subject}")?,
            Category::Template if self.code == Some(DiagnosticCode::MissingProfile) => {
                write!(formatter, "{subject} is not found")?;
            }
            Category::Template => write!(formatter, "template not rendered in {subject}")?,
            Category::Invalid => write!(formatter, "invalid SQL in {subject}")?,
            Category::Internal => write!(formatter, "internal error in {subject}")?,
            Category::Other => write!(formatter, "problem in {subject}")?,
        }
        self.detail.as_ref().map_or(Ok(()), |detail| write!(formatter, ": {detail}"))
    }
}

/// The kind of a [`Diagnostic`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Category {
    /// The SQL may be right, but colline does not model it.
    NotModelled,
    /// Nothing in scope has the name.
    Unresolved,
    /// Several things in scope could have the name.
    Ambiguous,
    /// A catalog look-up failed, and the analysis went on without that table's columns.
    CatalogUnavailable,
    /// The text could not be parsed.
    Syntax,
    /// A template or placeholder was not rendered, or only in part.
    Template,
    /// Its engine, or dbt, would refuse it.
    Invalid,
    /// colline has a bug.
    Internal,
    /// A category that a later release or another tool wrote.
    #[serde(other)]
    Other,
}

impl Category {
    /// Whether some of the code was not read at all, as against one name that could not be placed.
    pub fn leaves_code_unread(self) -> bool {
        !matches!(self, Self::Unresolved | Self::Ambiguous | Self::CatalogUnavailable | Self::Invalid)
    }

    /// The name that the document uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotModelled => "not_modelled",
            Self::Unresolved => "unresolved",
            Self::Ambiguous => "ambiguous",
            Self::CatalogUnavailable => "catalog_unavailable",
            Self::Syntax => "syntax",
            Self::Template => "template",
            Self::Invalid => "invalid",
            Self::Internal => "internal",
            Self::Other => "other",
        }
    }
}
