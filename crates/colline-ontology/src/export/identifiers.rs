//! Names, as each target's SQL must spell them.

use colline_graph::name_parts;
use colline_sql::Target;

/// Those of Snowflake, of its semantic views, of Databricks and of the engines that read standard SQL. To quote a word
/// that one of them does not reserve does no harm. Sorted.
const RESERVED: &str = "\
    account all alter analyse analyze and anti any array as asc asof asymmetric at authorization bearer bearer_token \
    between binary both by case cast check collate collation column columns comment concurrently connect connection \
    constraint create cross current current_catalog current_date current_role current_schema current_time \
    current_timestamp current_user database declare default deferrable define delete desc describe dimensions distinct \
    do drop else elseif end except exists facts false fetch filter following for foreign freeze from full generated glob \
    grant group gscluster having hybrid ilike in increment initially inner insert insert_only intersect interval into is \
    isnull issue join lambda lateral leading left like limit localtime localtimestamp map match_condition \
    match_recognize metrics minus natural not notnull null null_if of offset on only or order organization outer over \
    overlaps partition pivot placing positional primary private public qualify raise references regexp relationships \
    returning revoke right rlike row rows sample schema select semi session_user set show similar some start strict \
    struct symmetric synonyms table tables tablesample then to trailing trigger true try_cast union unique unpivot \
    update user using values variadic verbose view when whenever where window with";

#[derive(Clone, Copy)]
pub(super) struct Speller {
    pub target: Target,
    /// The project's dialect keeps a name that is not quoted in upper case.
    pub folds_to_upper_case: bool,
}

fn is_reserved(name: &str) -> bool {
    static WORDS: std::sync::LazyLock<Vec<&str>> = std::sync::LazyLock::new(|| RESERVED.split(' ').collect());
    WORDS.binary_search(&name).is_ok()
}

impl Speller {
    /// A name as the graph spells it, in which lower case stands for no case unless `is_exact` says otherwise.
    pub(super) fn name(self, name: &str, is_exact: bool) -> String {
        let is_word = name.bytes().all(|letter| letter.is_ascii_alphanumeric() || letter == b'_')
            && name.starts_with(|first: char| !first.is_ascii_digit());
        if self.target == Target::Databricks {
            let is_plain = is_word && !is_reserved(&name.to_ascii_lowercase());
            return if is_plain { name.into() } else { format!("`{}`", name.replace('`', "``")) };
        }
        let is_exact = is_exact || name.contains(char::is_uppercase);
        if is_word && !is_exact && !is_reserved(name) {
            return name.into();
        }
        let is_upper = !is_exact && (self.folds_to_upper_case || (is_word && self.target == Target::Snowflake));
        format!("\"{}\"", if is_upper { name.to_uppercase() } else { name.into() }.replace('"', "\"\""))
    }

    /// A node's dotted name.
    pub(super) fn table(self, name: &str) -> String {
        let spelled = |(part, is_quoted): (&str, bool)| self.name(part, is_quoted);
        name_parts(name).into_iter().map(spelled).collect::<Vec<_>>().join(".")
    }
}
