//! Takes the ephemeral models that dbt has written into compiled SQL out again, so that each is a node of its own.

/// `injected` has the text of each CTE that dbt added, `__dbt__cte__x as (…)`, and the relation to read in its place.
/// SQL in which they cannot all be found is left as it is, and its edges still cross them.
pub(super) fn without_injected_ctes(sql: &str, injected: &[(&str, String)]) -> String {
    let place = |(cte, _): &(&str, String)| sql.find(cte.trim()).map(|start| (start, start + cte.trim().len()));
    let places: Option<Vec<(usize, usize)>> = injected.iter().map(place).collect();
    let span = places.and_then(|places| {
        Some((places.iter().map(|place| place.0).min()?, places.iter().map(|place| place.1).max()?))
    });
    let Some((start, end)) = span else { return sql.into() };
    let (before, after) = (sql[..start].trim_end(), sql[end..].trim_start_matches(' '));
    let mut kept = match (
        after.strip_prefix(','),
        before.len().checked_sub("with".len()).and_then(|at| before.split_at_checked(at)),
    ) {
        (Some(own_ctes), _) => format!("{before} {own_ctes}"),
        (None, Some((earlier, word))) if word.eq_ignore_ascii_case("with") => format!("{earlier}{after}"),
        _ => return sql.into(),
    };
    for (cte, relation) in injected {
        kept = with_word_replaced(&kept, cte.split_whitespace().next().unwrap_or_default(), relation);
    }
    kept
}

fn with_word_replaced(text: &str, word: &str, replacement: &str) -> String {
    let is_word_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
    let (mut replaced, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(word).filter(|_| !word.is_empty()) {
        if !text[..start].ends_with(is_word_letter) && !text[start + word.len()..].starts_with(is_word_letter) {
            replaced.extend([&text[copied..start], replacement]);
            copied = start + word.len();
        }
    }
    replaced + &text[copied..]
}
