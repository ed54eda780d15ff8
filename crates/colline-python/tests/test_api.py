import doctest
import gc
import json
import pickle
import subprocess
from concurrent.futures import ThreadPoolExecutor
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


def test_fields_are_named_in_answers_edges_and_exports():
    sql = "create table b as select struct(a.x, a.y) as s from a; create table c as select b.s.y from b"
    lineage = colline.analyze_sql(sql, dialect="bigquery")
    reached = [(found.table, found.column, found.field) for found in lineage.upstream("c.y").columns]
    assert reached == [("b", "s", "y"), ("a", "y", None)]
    assert colline.FieldEdge("b", "s", "c", "y", source_field="y") in lineage.field_edges
    assert "c,y,b,s.y," in lineage.export("csv", fields=True)


def test_a_project_is_audited_and_gives_the_models_to_build_again(tmp_path):
    (tmp_path / "dbt_project.yml").write_text("name: p")
    models = tmp_path / "models"
    models.mkdir()
    (models / "a.yml").write_text("models: [{name: a, columns: [{name: email, tags: [pii]}]}]")
    (models / "a.sql").write_text("select 'x' as email, 1 as n")
    (models / "letters.sql").write_text("select email from {{ ref('a') }}")
    (models / "counts.sql").write_text("select n from {{ ref('a') }}")
    before = colline.analyze(tmp_path, dialect="duckdb")
    assert [copy["table"] for copy in before.audit("pii")["untagged"]] == ["p.main.letters"]
    (models / "a.sql").write_text("select 'x' as email, 2 as n")
    listed = colline.affected(before, colline.analyze(tmp_path, dialect="duckdb"))["models"]
    assert [model["name"] for model in listed] == ["a", "counts"]
    assert [(copy.place.table, copy.source.column) for copy in before.audit("pii").untagged] == [
        ("p.main.letters", "email")
    ]
    assert colline.affected(before, tmp_path).models[0].name == "a"


def test_answers_are_typed_and_are_the_commands_json(jobs):
    jobs.write(SQL, "script.sql")
    lineage = colline.analyze("script.sql")
    impact, explanation = lineage.impact("a.x"), lineage.explain("c.y")
    assert impact.subject == colline.Subject("a", "x") and impact.complete
    assert [(place.table, place.file, place.line) for place in impact.breaks] == [("b", "script.sql", 1)]
    assert [(place.table, place.column) for place in impact.values_change] == [("b", "y"), ("c", "y")]
    assert explanation.columns == [colline.Formula("y", "a.x + 1")] and explanation.sources == [impact.subject]
    assert explanation.steps[0].filters == ["WHERE a.k > 0"]
    assert lineage.unused("c.y").columns == [colline.UnusedColumn("c", "one")]
    for command, name, answer in ("impact", "a.x", impact), ("explain", "c.y", explanation):
        assert answer == json.loads(subprocess.check_output(["colline", command, name, "script.sql", "--format=json"]))


def test_questions_share_one_process_which_ends_with_its_graph(monkeypatch):
    started = []

    class Counted(subprocess.Popen):
        def __init__(self, *arguments, **keywords):
            super().__init__(*arguments, **keywords)
            started.append(self)

    lineage = colline.analyze_sql(SQL)
    monkeypatch.setattr(subprocess, "Popen", Counted)
    with pytest.raises(colline.CollineError, match="nowhere"):
        lineage.impact("nowhere")
    with ThreadPoolExecutor(4) as pool:
        names = ["a.x", "a.k"] * 10
        assert [answer.subject.column for answer in pool.map(lineage.impact, names)] == ["x", "k"] * 10
    assert len(started) == 1 and started[0].poll() is None
    copy = pickle.loads(pickle.dumps(lineage))
    del lineage
    gc.collect()
    assert started[0].poll() is not None and copy.upstream("c.y").complete


def test_a_column_is_renamed_and_a_project_annotated(tmp_path):
    (tmp_path / "dbt_project.yml").write_text("name: p")
    models = tmp_path / "models"
    models.mkdir()
    (models / "a.yml").write_text("models:\n  - name: a\n    columns:\n      - name: n\n        description: A count\n")
    (models / "a.sql").write_text("select 1 as n\n")
    (models / "b.sql").write_text("select n from {{ ref('a') }}\n")
    lineage = colline.analyze(tmp_path, dialect="duckdb")
    assert "description: A count" in lineage.annotate().diff and not (models / "b.yml").exists()
    edits = lineage.rename("a.n", "total", write=True)
    assert {name.rpartition("/")[2] for name in edits.files} == {"a.sql", "a.yml", "b.sql"}
    assert (models / "a.sql").read_text() == "select 1 as total\n"


def test_query_history_is_counted_and_a_configuration_proposed(jobs):
    history = REPOSITORY / "examples/history/shop.csv"
    usage = colline.analyze(history).usage()
    assert usage == json.loads(subprocess.check_output(["colline", "usage", history, "--format=json"]))
    assert usage.queries >= usage.tables[0].reads >= usage.tables[-1].reads and usage.columns[0].column
    jobs.write("select * from `p.d.t` where x = safe_cast(y as int64)", "query.sql")
    assert colline.init(write=True) == (jobs.folder / "colline.toml").read_text()
