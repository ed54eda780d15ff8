//! Sorts edges on the ranks of their names, because comparing the names and moving whole edges costs several times more.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::Text;

/// A stable sort.
pub(crate) fn sort_by_names<T, const N: usize>(items: &mut [T], names: fn(&T) -> [&Text; N]) {
    if items.is_sorted_by(|a, b| names(a) <= names(b)) {
        return;
    }
    let mut distinct: IndexSet<&Text, FxBuildHasher> = IndexSet::default();
    let numbered: Vec<[u32; N]> =
        items.iter().map(|item| names(item).map(|name| distinct.insert_full(name).0 as u32)).collect();
    let mut by_name: Vec<usize> = (0..distinct.len()).collect();
    by_name.sort_unstable_by_key(|number| distinct[*number]);
    let mut ranks = vec![0; by_name.len()];
    by_name.into_iter().enumerate().for_each(|(rank, number)| ranks[number] = rank);

    // A counting sort for each name, from the last to the first.
    let mut order: Vec<u32> = (0..items.len() as u32).collect();
    let mut next = order.clone();
    for field in (0..N).rev() {
        let rank = |item: u32| ranks[numbered[item as usize][field] as usize];
        let mut starts = vec![0; ranks.len() + 1];
        (0..items.len() as u32).for_each(|item| starts[rank(item) + 1] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        for &item in &order {
            let place = &mut starts[rank(item)];
            next[*place] = item;
            *place += 1;
        }
        std::mem::swap(&mut order, &mut next);
    }
    rearrange(items, order);
}

/// Each cycle of the order is followed once, in place.
fn rearrange<T>(items: &mut [T], mut order: Vec<u32>) {
    for start in 0..order.len() {
        let mut place = start;
        while order[place] as usize != start {
            let next = std::mem::replace(&mut order[place], place as u32) as usize;
            items.swap(place, next);
            place = next;
        }
        order[place] = place as u32;
    }
}
