//! Which files each file can see. A name is only unique within one model, so `include` says which view it means.

use std::cell::OnceCell;
use std::collections::VecDeque;

use globset::GlobBuilder;
use rustc_hash::FxHashMap;

use super::parser::Entry;
use crate::File;

/// How far each file is from one that sees it.
type Distances = FxHashMap<usize, usize>;

/// What is added to the distance of a file that is only seen through one that includes both.
const THROUGH_MODEL: usize = 1 << 20;

pub(super) struct Includes {
    /// By file, as are the others.
    included: Vec<Vec<usize>>,
    including: Vec<Vec<usize>>,
    /// It names some file that is no input.
    lacks_file: Vec<bool>,
    seen: Vec<OnceCell<Distances>>,
}

/// The files by their paths, less the extension that `include` may leave out.
struct Paths<'p> {
    sorted: Vec<(&'p str, usize)>,
    by_own_name: FxHashMap<&'p str, Vec<(&'p str, usize)>>,
}

fn without_extension(path: &str) -> &str {
    path.strip_suffix(".lkml").or(path.strip_suffix(".lookml")).unwrap_or(path)
}

fn own_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

impl<'p> Paths<'p> {
    fn new(files: &[&'p File]) -> Self {
        let mut sorted: Vec<(&str, usize)> = files.iter().map(|file| without_extension(&file.path)).zip(0..).collect();
        sorted.sort_unstable();
        let mut by_own_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for entry in &sorted {
            by_own_name.entry(own_name(entry.0)).or_default().push(*entry);
        }
        Self { sorted, by_own_name }
    }

    fn under(&self, folder: &str, pattern: &str) -> Vec<usize> {
        let mut parts: Vec<&str> = folder.split('/').collect();
        let mut rest: Vec<&str> = pattern.split('/').filter(|part| !["", "."].contains(part)).collect();
        while rest.first().is_some_and(|part| !part.contains(['*', '[', '?'])) {
            match rest.remove(0) {
                ".." => _ = parts.pop(),
                part => parts.push(part),
            }
        }
        let start = parts.join("/") + if rest.is_empty() { "" } else { "/" };
        let first = self.sorted.partition_point(|(path, _)| *path < start.as_str());
        let mut near = self.sorted[first..].iter().take_while(|(path, _)| path.starts_with(&start)).peekable();
        if rest.is_empty() || near.peek().is_none() {
            return near.take_while(|(path, _)| *path == start).map(|(_, file)| *file).collect();
        }
        let Ok(glob) = GlobBuilder::new(&rest.join("/")).literal_separator(true).build() else { return Vec::new() };
        let matcher = glob.compile_matcher();
        near.filter(|(path, _)| matcher.is_match(&path[start.len()..])).map(|(_, file)| *file).collect()
    }

    /// Nothing marks a project's root, so each folder above the file is tried.
    fn matching(&self, folder: &str, pattern: &str) -> Vec<usize> {
        let pattern = without_extension(pattern);
        if !pattern.starts_with('/') {
            return self.under(folder, pattern);
        }
        let roots = [folder].into_iter().chain(folder.rmatch_indices('/').map(|(end, _)| &folder[..end]));
        if let Some(found) = roots.map(|root| self.under(root, pattern)).find(|found| !found.is_empty()) {
            return found;
        }
        // Its first part names a project, whose folder may have another name here.
        let Some((_, within)) = pattern.trim_start_matches('/').split_once('/') else { return Vec::new() };
        if within.contains(['*', '[', '?']) {
            return if within.contains('/') { self.under("", &format!("**/{within}")) } else { Vec::new() };
        }
        let namesakes = self.by_own_name.get(own_name(within)).into_iter().flatten();
        let ending = format!("/{within}");
        namesakes.filter(|(path, _)| path.ends_with(&ending)).map(|(_, file)| *file).collect()
    }
}

fn spread(links: &[Vec<usize>], starts: impl IntoIterator<Item = (usize, usize)>, distances: &mut Distances) {
    let mut waiting: VecDeque<(usize, usize)> = starts.into_iter().collect();
    while let Some((file, distance)) = waiting.pop_front() {
        if let std::collections::hash_map::Entry::Vacant(place) = distances.entry(file) {
            place.insert(distance);
            waiting.extend(links[file].iter().map(|next| (*next, distance + 1)));
        }
    }
}

impl Includes {
    pub(super) fn new(files: &[&File], tops: &[Entry]) -> Self {
        let paths = Paths::new(files);
        let mut includes = Self {
            included: vec![Vec::new(); files.len()],
            including: vec![Vec::new(); files.len()],
            lacks_file: vec![false; files.len()],
            seen: vec![OnceCell::new(); files.len()],
        };
        for include in tops.iter().flat_map(|top| top.all("include")) {
            let file = include.at.file;
            let found = paths.matching(files[file].folder(), include.text);
            includes.lacks_file[file] |= found.is_empty();
            for other in found {
                includes.included[file].push(other);
                includes.including[other].push(file);
            }
        }
        includes
    }

    /// The file and those that include it, from the nearest.
    pub(super) fn above(&self, file: usize) -> Vec<usize> {
        let mut distances = Distances::default();
        spread(&self.including, [(file, 0)], &mut distances);
        let mut files: Vec<usize> = distances.keys().copied().collect();
        files.sort_unstable_by_key(|file| (distances[file], *file));
        files
    }

    /// How far away another file is, if some model has both.
    pub(super) fn distance(&self, file: usize, other: usize) -> Option<usize> {
        if file == other {
            return Some(0);
        }
        let find_all = || {
            let mut distances = Distances::default();
            spread(&self.included, [(file, 0)], &mut distances);
            spread(&self.included, self.above(file).into_iter().map(|above| (above, THROUGH_MODEL)), &mut distances);
            distances
        };
        self.seen[file].get_or_init(find_all).get(&other).copied()
    }

    /// Whether the other is the file itself, or one that it includes.
    pub(super) fn holds(&self, file: usize, other: usize) -> bool {
        self.distance(file, other).is_some_and(|distance| distance < THROUGH_MODEL)
    }

    /// The one of some namesakes that a file means. `file_of` says where each is defined.
    pub(super) fn choose(&self, file: usize, namesakes: &[usize], file_of: impl Fn(usize) -> usize) -> Option<usize> {
        if let Some(own) = namesakes.iter().find(|namesake| file_of(**namesake) == file) {
            return Some(*own);
        }
        let seen = namesakes.iter().filter_map(|namesake| Some((self.distance(file, file_of(*namesake))?, *namesake)));
        match (seen.min(), namesakes) {
            (Some((_, nearest)), _) => Some(nearest),
            // The model that would include both is no input.
            (None, [only]) if self.including[file].is_empty() && !self.lacks_file[file] => Some(*only),
            (None, _) => None,
        }
    }
}
