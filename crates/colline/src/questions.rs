//! The questions that a graph answers.

use std::collections::BTreeSet;

use colline_graph::query::{self, Audit, Direction, Impact, Reach, Tagged, Unused, Usage, Via};
use colline_graph::resolve::Aspect;
use colline_graph::{Explanation, Lineage, NameError, Resolver, Subject, Text};

/// How many of the tags in use an error lists.
const MAX_LISTED_TAGS: usize = 20;

/// What a table or column comes from, nearest first.
///
/// ```
/// use colline::{Analyzer, WalkOptions};
///
/// let lineage = Analyzer::new().analyze_sql("create view paid as select amount from orders where status = 'paid'")?;
///
/// let all = colline::upstream(&lineage, "paid.amount", WalkOptions::default())?;
/// let names: Vec<String> = all.columns.iter().map(|found| found.subject.to_string()).collect();
/// assert_eq!(names, ["orders.amount", "orders.status"]);
/// assert!(all.gaps.complete);
///
/// let values = colline::upstream(&lineage, "paid.amount", WalkOptions::default().row_edges(false))?;
/// assert_eq!(values.columns.len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn upstream(lineage: &Lineage, name: impl Name, options: WalkOptions) -> Result<Reach, NameError> {
    Ok(query::reach(lineage, &name.find_in(lineage)?, Direction::Upstream, options.via, options.depth))
}

/// What a table or column reaches, nearest first.
///
/// ```
/// use colline::{Analyzer, Subject, WalkOptions};
///
/// let lineage = Analyzer::new().analyze_sql("create view b as select x from a; create view c as select x from b")?;
///
/// let near = colline::downstream(&lineage, "a.x", WalkOptions::default().depth(1))?;
/// assert_eq!(near.columns.len(), 1);
///
/// // What one answer lists can be asked about in turn.
/// let further = colline::downstream(&lineage, &near.columns[0].subject, WalkOptions::default())?;
/// assert_eq!(further.columns[0].subject, Subject::column("c", "x"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn downstream(lineage: &Lineage, name: impl Name, options: WalkOptions) -> Result<Reach, NameError> {
    Ok(query::reach(lineage, &name.find_in(lineage)?, Direction::Downstream, options.via, options.depth))
}

/// Where the columns that have a tag end up, and in what form.
///
/// `tag` is a dbt tag, a key of `meta`, or `KEY=VALUE`. A tag that no column has is an error, so that a misspelt one is
/// not taken for a tag that reaches nothing.
///
/// ```
/// use colline::answers::Exposed;
/// use colline::{Analyzer, Column, Lineage, Node, Subject, WalkOptions};
///
/// let mut email = Column::new("email");
/// email.tags.push("pii".into());
/// let people = Lineage::builder().node(Node::new("people", [email])).build();
/// let lineage = people.combine(Analyzer::new().analyze_sql("create view letters as select email from people")?);
///
/// let answer = colline::downstream_of_tag(&lineage, "pii", WalkOptions::default())?;
/// assert_eq!(answer.uses[0].subject, Subject::column("letters", "email"));
/// assert_eq!(answer.uses[0].exposed, Exposed::Copied);
///
/// let misspelt = colline::downstream_of_tag(&lineage, "pi", WalkOptions::default());
/// assert!(misspelt.is_err_and(|error| error.known == ["pii"]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn downstream_of_tag(lineage: &Lineage, tag: &str, options: WalkOptions) -> Result<Tagged, UnknownTag> {
    let answer = query::tagged(lineage, tag, options.via, options.depth);
    if answer.tagged.is_empty() {
        let columns = lineage.nodes().iter().flat_map(|node| &node.columns);
        let mut known: BTreeSet<&Text> =
            columns.flat_map(|column| column.tags.iter().chain(column.meta.keys())).collect();
        known.extend(lineage.nodes().iter().flat_map(|node| node.tags.iter().chain(node.meta.keys())));
        return Err(UnknownTag { tag: tag.into(), known: known.into_iter().cloned().collect() });
    }
    Ok(answer)
}

/// What breaks if a table or column is dropped, and what changes with it.
///
/// ```
/// let sql = "create view paid as select amount from orders where status = 'paid'";
/// let lineage = colline::Analyzer::new().analyze_sql(sql)?;
///
/// let impact = colline::impact(&lineage, "orders.status")?;
/// assert_eq!(impact.breaks[0].subject.table, "paid");
/// assert_eq!(impact.rows_change[0].subject.table, "paid");
/// assert!(impact.values_change.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn impact(lineage: &Lineage, name: impl Name) -> Result<Impact, NameError> {
    Ok(query::impact(lineage, &name.find_in(lineage)?))
}

/// A column's formula down to its sources, with each step's joins, filters and grouping. A table gives each column's.
///
/// ```
/// let sql = "create view lines as select price * units as amount from sales;
///            create view totals as select sum(amount) as total from lines";
/// let lineage = colline::Analyzer::new().analyze_sql(sql)?;
///
/// let explanation = colline::explain(&lineage, "totals.total")?;
/// assert_eq!(explanation.columns[0].formula, "SUM(sales.price * sales.units)");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn explain(lineage: &Lineage, name: impl Name) -> Result<Explanation, NameError> {
    Ok(colline_graph::explain(lineage, &name.find_in(lineage)?))
}

/// The columns that reach no target and no exposure. Where there are exposures, also the tables that none is made from.
///
/// ```
/// let sql = "create table orders (id int, note text); create view ids as select id from orders";
/// let lineage = colline::Analyzer::new().analyze_sql(sql)?;
///
/// assert_eq!(colline::unused(&lineage).columns[0].subject.to_string(), "orders.note");
/// # Ok::<(), colline::Error>(())
/// ```
pub fn unused(lineage: &Lineage) -> Unused {
    query::unused(lineage, &[])
}

/// As [`unused`], for a project that is wanted only for these tables or columns, and for its exposures.
///
/// ```
/// let sql = "create view wanted as select id from orders; create view forgotten as select note from orders";
/// let lineage = colline::Analyzer::new().analyze_sql(sql)?;
///
/// assert_eq!(colline::unused_by(&lineage, ["wanted"])?.tables[0].subject.table, "forgotten");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn unused_by(lineage: &Lineage, roots: impl IntoIterator<Item: Name>) -> Result<Unused, NameError> {
    Ok(query::unused(lineage, &find_all(lineage, roots)?))
}

/// Tables and columns by how often query history reads them, and the edges that ran and are in no code.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let log = folder.path().join("log.csv");
/// std::fs::write(&log, "query,calls\nselect amount from orders where id = 7,3\nselect id from orders,2")?;
/// let lineage = colline::Analyzer::new().analyze_paths([log])?;
///
/// let most_read = &colline::usage(&lineage).columns[0];
/// assert_eq!((most_read.subject.to_string(), most_read.reads), ("orders.id".into(), 5));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn usage(lineage: &Lineage) -> Usage {
    query::usage(lineage, &[])
}

/// As [`usage`], for these tables and columns alone.
pub fn usage_of(lineage: &Lineage, names: impl IntoIterator<Item: Name>) -> Result<Usage, NameError> {
    Ok(query::usage(lineage, &find_all(lineage, names)?))
}

/// The copies of tagged columns that lack the tag, and the exposures that tagged values reach.
///
/// ```
/// use colline::{Analyzer, ColumnRef};
///
/// let lineage = Analyzer::new().analyze_sql("create view letters as select email from people")?;
/// let lineage = lineage.with_tag("pii", [ColumnRef::new("people", "email")]);
///
/// assert_eq!(colline::audit(&lineage, "pii")?.untagged[0].place.subject.to_string(), "letters.email");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn audit(lineage: &Lineage, tag: &str) -> Result<Audit, UnknownTag> {
    Ok(query::audit(lineage, downstream_of_tag(lineage, tag, WalkOptions::default().row_edges(false))?))
}

/// The part of a graph that holds these tables and columns, with what they come from and what they reach.
///
/// ```
/// let sql = "create view b as select x, y from a; create view d as select z from c";
/// let lineage = colline::Analyzer::new().analyze_sql(sql)?;
///
/// let part = colline::select(&lineage, ["b.x"])?;
/// assert_eq!(part.nodes().len(), 2);
/// assert_eq!(part.edges()[0].endpoints(), ("a", "x", "b", "x"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn select(lineage: &Lineage, names: impl IntoIterator<Item: Name>) -> Result<Lineage, NameError> {
    Ok(query::select(lineage, &find_all(lineage, names)?))
}

/// A column that is only assumed to be behind a star takes the spelling of the tables that the star joins its own to.
fn find(lineage: &Lineage, name: &str) -> Result<Subject, NameError> {
    let mut subject = lineage.find(name)?;
    let Some(column) = &mut subject.column else { return Ok(subject) };
    if lineage.node(&subject.table).is_some_and(|node| node.column(column).is_none()) {
        let resolver = Resolver::new(lineage);
        let aspects = resolver.dataset(&subject.table).map(|dataset| resolver.columns(dataset)).unwrap_or_default();
        let spellings = aspects.iter().filter_map(Aspect::column).filter(|known| known.eq_ignore_ascii_case(column));
        if let Some(spelling) = spellings.min_by_key(|known| known != column) {
            *column = spelling;
        }
    }
    Ok(subject)
}

pub(crate) fn find_all<N: Name>(
    lineage: &Lineage,
    names: impl IntoIterator<Item = N>,
) -> Result<Vec<Subject>, NameError> {
    names.into_iter().map(|name| name.find_in(lineage)).collect()
}

/// How far a walk goes, and along which edges. By default it follows all of them to the end.
#[derive(Clone, Debug)]
#[must_use]
pub struct WalkOptions {
    depth: Option<u32>,
    via: Via,
}

impl Default for WalkOptions {
    fn default() -> Self {
        Self { depth: None, via: Via::Rows }
    }
}

impl WalkOptions {
    /// Goes at most this many edges away. `None` sets no limit.
    pub fn depth(self, depth: impl Into<Option<u32>>) -> Self {
        Self { depth: depth.into(), ..self }
    }

    /// Whether to follow the columns that join, filter, group or sort, and not only values.
    pub fn row_edges(self, follow: bool) -> Self {
        Self { via: if follow { Via::Rows } else { Via::Values }, ..self }
    }
}

/// No column has the tag.
#[derive(Debug, thiserror::Error)]
#[error("no column has the dbt tag or meta {tag}; {}", tags_in_use(known))]
#[non_exhaustive]
pub struct UnknownTag {
    /// The tag, as given.
    pub tag: String,
    /// The tags and the keys of `meta` that columns do have, sorted.
    pub known: Vec<Text>,
}

fn tags_in_use(known: &[Text]) -> String {
    if known.is_empty() {
        return "no column has any".into();
    }
    format!("columns have {}", known[..known.len().min(MAX_LISTED_TAGS)].join(", "))
}

/// What names a table or a column: a [`Subject`], or text that [`Lineage::find`] takes, such as `"orders.amount"`.
pub trait Name: sealed::FindIn {}

impl<N: sealed::FindIn + ?Sized> Name for N {}

mod sealed {
    use super::{Lineage, NameError, Subject, Text, find};

    pub trait FindIn {
        fn find_in(&self, lineage: &Lineage) -> Result<Subject, NameError>;
    }

    impl FindIn for str {
        fn find_in(&self, lineage: &Lineage) -> Result<Subject, NameError> {
            find(lineage, self)
        }
    }

    impl FindIn for String {
        fn find_in(&self, lineage: &Lineage) -> Result<Subject, NameError> {
            find(lineage, self)
        }
    }

    impl FindIn for Text {
        fn find_in(&self, lineage: &Lineage) -> Result<Subject, NameError> {
            find(lineage, self)
        }
    }

    /// One that the graph does not list is looked up as text, so it is an error and not an empty answer.
    impl FindIn for Subject {
        fn find_in(&self, lineage: &Lineage) -> Result<Subject, NameError> {
            let is_listed = lineage
                .node(&self.table)
                .is_some_and(|node| self.column.as_ref().is_none_or(|column| node.column(column).is_some()));
            if is_listed { Ok(self.clone()) } else { find(lineage, &self.to_string()) }
        }
    }

    impl<N: FindIn + ?Sized> FindIn for &N {
        fn find_in(&self, lineage: &Lineage) -> Result<Subject, NameError> {
            N::find_in(self, lineage)
        }
    }
}
