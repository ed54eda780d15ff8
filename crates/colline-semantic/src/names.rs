//! Tells apart the views that have one name.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

/// For each name and the path of its file, the parts of a name that no other has, in any case.
///
/// Where several have one name, the folders and then the files that tell them apart go before its last part.
pub(crate) fn distinct(named: &[(&[String], &str)]) -> Vec<Vec<String>> {
    let mut names: Vec<Vec<String>> = named.iter().map(|(name, _)| name.to_vec()).collect();
    let key = |name: &[String]| name.join("\0").to_lowercase();
    for by_file in [false, true] {
        let mut groups: IndexMap<String, Vec<usize>> = IndexMap::new();
        for (position, name) in names.iter().enumerate() {
            groups.entry(key(name)).or_default().push(position);
        }
        for group in groups.values().filter(|group| group.len() > 1) {
            let words = |position: usize| {
                let (folder, file) = named[position].1.rsplit_once('/').unwrap_or(("", named[position].1));
                if by_file { file.split('.').take(1).collect::<Vec<_>>() } else { folder.split('/').collect() }
            };
            let mut counts: FxHashMap<&str, usize> = FxHashMap::default();
            for position in group {
                let mut distinct_words = words(*position);
                distinct_words.sort_unstable();
                distinct_words.dedup();
                distinct_words.into_iter().for_each(|word| *counts.entry(word).or_default() += 1);
            }
            for position in group {
                let telling =
                    words(*position).into_iter().filter(|word| counts[word] < group.len() && !word.is_empty());
                let last = names[*position].len() - 1;
                names[*position].splice(
                    last..last,
                    telling.map(|word| word.split('.').find(|part| !part.is_empty()).unwrap_or_default().to_owned()),
                );
            }
        }
    }
    let mut taken = FxHashSet::default();
    let mut numbers: FxHashMap<String, usize> = FxHashMap::default();
    for name in &mut names {
        let last = name.len() - 1;
        let plain = name[last].clone();
        let number = numbers.entry(key(name)).or_insert(1);
        while !taken.insert(key(name)) {
            *number += 1;
            name[last] = format!("{plain}_{number}");
        }
    }
    names
}
