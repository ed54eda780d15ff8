//! The viewer's commands. `viewer/tests` opens their pages in a browser.

use crate::support::{colline, folder_of};

#[test]
fn a_page_holds_no_name_as_markup_and_is_the_same_bytes_each_time() {
    let folder = folder_of(&[("a.sql", r#"create table "</script><i>" as select x from t"#)]);
    let run = colline(folder.path(), "export html --dialect postgres", "");
    assert_eq!((run.code, &*run.err), (0, ""));
    assert!(run.out.starts_with("<!doctype html>") && !run.out.contains("</script><i>"));
    assert!(run.out == colline(folder.path(), "export html --dialect postgres --threads 1", "").out);
}

#[test]
fn a_page_that_cannot_be_made_leaves_the_old_one() {
    let folder = folder_of(&[("a.sql", "select x from t"), ("empty/b.sql", "-- nothing"), ("old.html", "old")]);
    for (arguments, code, cause) in [
        ("export html -s nowhere -o old.html", 2, "nowhere"),
        ("export html empty -o old.html", 1, "nothing to export"),
        ("export json --no-sql -o old.html", 2, "--no-sql is for html"),
        ("view --no-browser -s nowhere", 2, "nowhere"),
    ] {
        let run = colline(folder.path(), arguments, "");
        assert!(run.code == code && run.err.contains(cause), "{arguments}: {}", run.err);
        assert_eq!(std::fs::read_to_string(folder.path().join("old.html")).unwrap(), "old");
    }
}
