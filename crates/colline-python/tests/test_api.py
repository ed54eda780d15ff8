import doctest
import json
from xml.etree import ElementTree

import colline
import pytest
from conftest import REPOSITORY

SQL = "create table b as select x + 1 as y from a where k > 0; create table c as select y, 1 as one from b"


def test_the_example_in_the_package_is_true():
    assert doctest.testmod(colline) == (0, 3)


def test_sql_is_analysed_and_traversed(jobs):
    lineage = colline.analyze_sql(SQL + "; select from where", dialect="duckdb", schema={"a": ["x", "k"]})
    assert lineage.edges[0] == colline.Edge("a", "x", "b", "y", "transformation", "x + 1")
    assert [(own.source_column, own.kinds) for own in lineage.row_edges] == [("k", ["filter"])]
    assert [(own.category, own.line) for own in lineage.diagnostics] == [("syntax", 1)]
    assert [(own.table, own.column, own.via) for own in lineage.upstream("c.y").columns] == [
        ("b", "y", "values"),
        ("a", "x", "values"),
        ("a", "k", "rows"),
    ]
    assert [own.table for own in lineage.downstream("a.x", depth=1, row_edges=False).tables] == ["b"]
    assert lineage.impact("a.k")["breaks"] and "a.x + 1" in json.dumps(lineage.explain("c.y"))
    assert [node.columns for node in lineage.select("c.y").nodes] == [["x"], ["y"], ["y"]]
    with pytest.raises(colline.CollineError, match="no table or column is named --help"):
        lineage.upstream("--help")
    with pytest.raises(colline.CollineError, match="unknown dialect"):
        colline.analyze_sql(SQL, dialect="cobol")


def test_a_project_is_exported_saved_and_compared(jobs):
    lineage = colline.analyze(REPOSITORY / "examples/bikes")
    assert "flowchart" in lineage.export("mermaid", columns=True) and "METRICS" in lineage.export("semantic-view")
    lineage.save("saved.json")
    assert colline.load("saved.json").document == lineage.document and colline.diff("saved.json", lineage) == []
    changes = colline.diff(colline.analyze_sql(SQL), colline.analyze_sql(SQL.replace(", 1 as one", "")))
    assert [(own.change, own.severity, own.details["column"]) for own in changes] == [
        ("removed_columns", "breaking", "one")
    ]


def test_a_notebook_is_given_a_picture_in_which_names_are_text(jobs):
    picture = ElementTree.fromstring(
        colline.analyze_sql('create table b as select x as "</text><script>" from a')._repr_svg_()
    )
    assert [own.text for own in picture if own.text] == ["a", "x", "b", "</text><script>"]
    assert sum(own.tag.endswith("path") for own in picture) == 1
