//! LookML: views over tables, explores that join views, and dashboards that query explores.
//!
//! A refinement holds only in the models that include it, so it has a node of its own with the fields that it changes.

mod code;
mod dashboard;
mod explore;
mod fields;
mod includes;
mod parser;
mod view;

use colline_graph::DiagnosticCode;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::explore::Explore;
use self::includes::Includes;
use self::parser::{Blocks, Entry};
use self::view::LookerView;
use crate::definitions::{Connection, Definitions, Problem};
use crate::sql::At;

/// How many blocks may define one view or explore.
const MAX_BLOCKS: usize = 100;

struct Project<'t> {
    includes: Includes,
    /// The connection that each model file names.
    connections: FxHashMap<usize, &'t str>,
    constants: FxHashMap<&'t str, &'t str>,
    view_blocks: Declared<'t>,
    explore_blocks: Declared<'t>,
    /// In step with `view_blocks`. A view that is only there to be extended has none.
    views: Vec<Option<LookerView<'t>>>,
    /// The same for `explore_blocks`.
    explores: Vec<Option<Explore<'t>>>,
}

/// The blocks of all the views, or of all the explores. Each is known by its position.
struct Declared<'t> {
    kind: &'static str,
    blocks: Vec<&'t Entry<'t>>,
    /// A refinement's name starts with `+`.
    by_name: FxHashMap<&'t str, Vec<usize>>,
}

pub(crate) fn read(definitions: &mut Definitions) {
    let files = definitions.files.clone();
    let lookml = files.par_iter().enumerate().filter(|(_, file)| !file.own_name().ends_with(".lookml"));
    let mut tops = Vec::new();
    for (file, parsed) in lookml.map(|(at, file)| (at, parser::parse(&file.text, at))).collect::<Vec<_>>() {
        match parsed {
            Ok(top) => tops.push(top),
            Err((cause, offset)) => {
                definitions.report_damage(
                    DiagnosticCode::InvalidDefinition,
                    "a LookML file",
                    cause,
                    At { file, offset },
                );
            }
        }
    }
    let dashboards = definitions.parse_yaml(|file| file.own_name().ends_with(".lookml"));
    let all = |key: &'static str| tops.iter().flat_map(move |top| top.all(key));
    let mut project = Project {
        includes: Includes::new(&files, &tops),
        connections: all("connection").map(|connection| (connection.at.file, connection.text)).collect(),
        constants: all("constant").filter_map(|constant| Some((constant.text, constant.text_of("value")?))).collect(),
        view_blocks: Declared::new("view", all("view").collect()),
        explore_blocks: Declared::new("explore", all("explore").collect()),
        views: Vec::new(),
        explores: Vec::new(),
    };
    // Any of them can name any other, so all have their nodes before any SQL is read.
    project.views =
        (0..project.view_blocks.blocks.len()).map(|at| LookerView::new(at, &project, definitions)).collect();
    project.explores =
        (0..project.explore_blocks.blocks.len()).map(|at| Explore::new(at, &project, definitions)).collect();
    view::fill_all(&project, definitions);
    for explore in project.explores.iter().flatten() {
        explore.fill(&project, definitions);
    }
    for (start, tree) in &dashboards {
        dashboard::read(*start, tree, &project, definitions);
    }
}

impl<'t> Declared<'t> {
    fn new(kind: &'static str, blocks: Vec<&'t Entry<'t>>) -> Self {
        let mut by_name: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for (position, block) in blocks.iter().enumerate() {
            by_name.entry(block.text).or_default().push(position);
        }
        Self { kind, blocks, by_name }
    }

    fn file(&self, position: usize) -> usize {
        self.blocks[position].at.file
    }

    /// The block that a name means in a file, and then the refinements of it that the file sees.
    fn find(&self, name: &str, file: usize, includes: &Includes) -> Vec<usize> {
        let base_in = |file: usize| includes.choose(file, self.by_name.get(name)?, |position| self.file(position));
        let Some(base) = base_in(file) else { return Vec::new() };
        let mut found = self.by_name.get(format!("+{name}").as_str()).cloned().unwrap_or_default();
        found.retain(|it| includes.distance(file, self.file(*it)).is_some() && base_in(self.file(*it)) == Some(base));
        // A file's own refinements come after those of the files that it includes.
        let all = found.clone();
        found.sort_by_cached_key(|it| {
            all.iter().filter(|other| includes.holds(self.file(*it), self.file(**other))).count()
        });
        found.insert(0, base);
        found
    }

    /// All the blocks that define one. There are none if it is only there to be extended, or refines what is no input.
    fn gather(&self, position: usize, includes: &Includes, problems: &mut Vec<Problem>) -> Option<Blocks<'t>> {
        let own = self.blocks[position];
        let mut chain = match own.text.strip_prefix('+') {
            Some(name) => self.find(name, own.at.file, includes),
            None => vec![position],
        };
        let Some(base) = chain.first().map(|base| self.blocks[*base]) else {
            let name = own.text.trim_start_matches('+');
            problems.push(Problem::unknown_view("a refinement", self.kind, name, own.at));
            return None;
        };
        if base.text_of("extension") == Some("required") {
            return None;
        }
        chain.truncate(chain.iter().position(|it| *it == position).unwrap_or(chain.len()));
        chain.push(position);
        let (mut blocks, mut visited) = (Blocks::default(), Vec::new());
        for link in chain {
            self.add_with_parents(link, includes, &mut visited, &mut blocks, problems);
        }
        Some(blocks)
    }

    fn add_with_parents(
        &self,
        position: usize,
        includes: &Includes,
        visited: &mut Vec<usize>,
        blocks: &mut Blocks<'t>,
        problems: &mut Vec<Problem>,
    ) {
        let block = self.blocks[position];
        let subject = || format!("the {} {}", self.kind, block.text);
        if visited.contains(&position) {
            return;
        }
        visited.push(position);
        for parent in block.all("extends").flat_map(|list| &list.children) {
            let found = self.find(parent.text, block.at.file, includes);
            if found.is_empty() {
                problems.push(Problem::unknown_view(&subject(), self.kind, parent.text, parent.at));
            } else if visited.len() > MAX_BLOCKS {
                let detail = format!("it extends more than {MAX_BLOCKS} others");
                problems.push(Problem::new(DiagnosticCode::LimitExceeded, &subject(), &detail, parent.at));
                break;
            }
            for link in found {
                self.add_with_parents(link, includes, visited, blocks, problems);
            }
        }
        blocks.0.push(block);
    }
}

impl<'t> Project<'t> {
    /// The view that a name means in a file, and then its refinements there.
    fn views_named(&self, name: &str, file: usize) -> Vec<&LookerView<'t>> {
        let found = self.view_blocks.find(name, file, &self.includes);
        found.into_iter().filter_map(|position| self.views[position].as_ref()).collect()
    }

    fn explore_named(&self, name: &str, file: usize) -> Option<&Explore<'t>> {
        let found = self.explore_blocks.find(name, file, &self.includes);
        found.into_iter().rev().find_map(|position| self.explores[position].as_ref())
    }

    /// That of the nearest model that includes the file.
    fn connection(&self, file: usize) -> Connection {
        let name = self.includes.above(file).into_iter().find_map(|model| self.connections.get(&model));
        Connection { name: name.map(|name| (*name).into()), dialect: None }
    }
}
