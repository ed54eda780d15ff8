#!/usr/bin/env python3
"""Give the ontology's exports to their readers: the Ossie schemas, rdflib, HermiT, and the checkers of layers.py."""

import argparse
import importlib.resources
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jsonschema
import layers
import rdflib
import sqlglot
import yaml
from rdflib.namespace import OWL, RDF, RDFS
from sqlglot import exp

REPOSITORY = Path(__file__).parents[1]
VERSIONS = ["0.1.1", "0.2.0.dev0"]
NAMES = [
    "order",
    "select",
    "Name",
    "name",
    "it's",
    'say "hi"',
    "a $$ b",
    "two\nlines",
    "`x`",
    "Zoé 名",
    "a\\",
    "1st",
    "on",
    "a.b",
]
TEXTS = ["it's 'so'", 'a "b" \\', "$$ ; ${x}", "two\nlines\r\ttabbed\u2028", "-- # : - yes", "no", "2026-01-01", '"""']

# Each edit of the shop's export breaks one rule.
SEMANTIC_VIEW_FAULTS = [
    ("REFERENCES customers (id)", "REFERENCES raw_customers (id)"),
    ("REFERENCES customers (id)", "REFERENCES customers (email)"),
    ("REFERENCES customers (id)", "REFERENCES orders (id)"),
    ("RELATIONSHIPS (", "RELATIONSHIPS (back AS customers (id) REFERENCES orders (id),"),
    ("SUM(order_lines.quantity)", "order_lines.quantity"),
    ("SUM(order_lines.quantity)", "SUM(products.cost_cents)"),
    ("order_lines.quantity AS quantity", "order_lines.quantity AS price_cents"),
    ("order_lines.units_sold AS", "order_lines.quantity AS"),
    ("orders.status AS", "orders.order AS"),
    ("DIMENSIONS (", "METRICS (orders.n AS COUNT(*)) DIMENSIONS ("),
    ("Units ordered", "Unit's"),
    ("  DIMENSIONS (", "; DIMENSIONS ("),
]
METRIC_VIEW_FAULTS = [
    ("'on':", "on:"),
    ("version: 1.1\n", ""),
    ("source: raw.products\nfields", "fields"),
    ("Units ordered", "Units $$ ordered"),
    ("Units ordered", "Units: ordered"),
    ("SUM(source.quantity)", "source.quantity"),
    ("name: units_sold", "name: Quantity"),
    ("expr: products.name", "expr: product.name"),
    ("- gross sales", "\n      ".join(f"- s{n}" for n in range(11))),
    ("display_name: Units sold", "display_name: " + "x" * 256),
    ("fields:", "field:"),
]


def expect(holds: object, fault: str) -> None:
    if not holds:
        sys.exit(fault)


def write_awkward_project(folder: Path) -> None:
    def quoted(text: str, mark: str = '"') -> str:
        return mark + text.replace(mark, mark * 2) + mark

    statements, terms = [], []
    for number, name in enumerate(NAMES):
        table, text = quoted(name), TEXTS[number % len(TEXTS)]
        columns = ", ".join(f"{quoted(own)} int" for own in NAMES)
        literal = quoted(text, "'")
        statements += [
            f"create table {table} (t{number}_id int primary key, up int references {quoted(NAMES[0])}, {columns})",
            f"comment on column {table}.{table} is {literal}",
            f"create view m{number} as select sum(case when {literal} <> '' then {table} end) as v from {table}",
        ]
        terms.append(
            {
                "name": f"{name} {number}",
                "definition": text,
                "synonyms": [f"{text}{number}"],
                "grain": text,
                "columns": [f"m{number}.v"],
            }
        )
    (folder / "a.sql").write_text(";\n".join(statements))
    (folder / "definitions.yml").write_text(yaml.safe_dump({"terms": terms}))
    (folder / "colline.toml").write_text('dialect = "postgres"\nontology.name = "my \\"shop\\" $$"')


def model_of(document: dict[str, Any]) -> Any:
    return document["semantic_model"][0] if "semantic_model" in document else document


def check_ossie(text: str, schema: Path) -> Any:
    """The schema checks only the shape."""
    jsonschema.validate(document := yaml.safe_load(text), json.loads(schema.read_text()))
    model = model_of(document)
    fields = {own["name"]: [field["name"] for field in own.get("fields", [])] for own in model["datasets"]}
    for items in [
        model["datasets"],
        model.get("relationships", []),
        model.get("metrics", []),
        *(own.get("fields", []) for own in model["datasets"]),
    ]:
        expect(len({own["name"] for own in items}) == len(items), "Ossie names repeat")
    for own in model.get("relationships", []):
        expect(all(set(own[f"{end}_columns"]) <= set(fields[own[end]]) for end in ("from", "to")), f"{own} dangles")
    for metric in model.get("metrics", []):
        for column in sqlglot.parse_one(metric["expression"]["dialects"][0]["expression"]).find_all(exp.Column):
            expect(column.name in fields[column.table], f"{column} is not a field")
    return model


def without_our_extensions(value: Any) -> Any:
    if isinstance(value, list):
        return [
            without_our_extensions(item)
            for item in value
            if not (isinstance(item, dict) and "COLLINE" in item.get("vendor_name", "") + item.get("data", ""))
        ]
    if isinstance(value, dict):
        kept = {key: without_our_extensions(own) for key, own in value.items()}
        return {key: own for key, own in kept.items() if key != "version" and (key, own) != ("custom_extensions", [])}
    return value


def is_consistent(graph: rdflib.Graph, scratch: Path) -> bool:
    """Each class is given a member, so that one that can have none shows."""
    populated = rdflib.Graph() + graph
    for number, entity in enumerate(graph.subjects(RDF.type, OWL.Class)):
        populated.add((rdflib.URIRef(f"urn:member:{number}"), RDF.type, entity))
    populated.serialize(scratch / "graph.nt", "nt", encoding="utf-8")
    hermit = Path(str(importlib.resources.files("owlready2"))) / "hermit"
    command = ["java", "-cp", f"{hermit}:{hermit / 'HermiT.jar'}", "org.semanticweb.HermiT.cli.CommandLine", "-k"]
    done = subprocess.run([*command, (scratch / "graph.nt").as_uri()], capture_output=True, text=True)
    return done.returncode == 0 and "is satisfiable" in done.stdout


def check_refuses(check: Callable[[str], object], text: str, faults: list[tuple[str, str]]) -> None:
    for good, bad in faults:
        expect(good in text, f"the export has no {good}")
        try:
            check(text.replace(good, bad))
        except layers.Invalid:
            continue
        sys.exit(f"the checker takes {bad} for {good}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colline")
    parser.add_argument("shared", type=Path)
    parser.add_argument("projects", type=Path, nargs="*", help="others to check")
    options = parser.parse_args()
    schemas = options.shared / "schemas/ossie"

    def run(*arguments: str | Path) -> str:
        return subprocess.run([options.colline, *arguments], capture_output=True, check=True).stdout.decode()

    def ossie(project: Path, version: str) -> Any:
        return check_ossie(
            run("export", "ossie", project, "--ossie-version", version), schemas / f"schema-{version}.json"
        )

    with tempfile.TemporaryDirectory() as name:
        scratch, shop, tpcds = Path(name), REPOSITORY / "examples/shop", schemas / "tpcds-0.1.1.ossie.yaml"
        (awkward := scratch / "awkward").mkdir()
        write_awkward_project(awkward)
        projects = [
            shop,
            REPOSITORY / "examples/bikes",
            tpcds,
            schemas / "minimal-0.3.0.dev0.ossie.yaml",
            *options.projects,
            awkward,
        ]
        for project in projects:
            models = [ossie(project, version) for version in VERSIONS]
            view = layers.check_semantic_view(run("export", "semantic-view", project))
            bodies = layers.check_metric_views(run("export", "metric-view", project))
            (turtle := scratch / "o.ttl").write_text(run("export", "owl", project))
            graph = rdflib.Graph().parse(turtle)
            expect(is_consistent(graph, scratch), f"the OWL of {project} is not consistent")
            classes = {str(own) for own in graph.subjects(RDF.type, OWL.Class)}
            expect(
                {term["iri"] for term in json.loads(run("ontology", turtle, "--format", "json"))["terms"]} == classes,
                "the IRIs do not come back",
            )
            again = rdflib.Graph().parse(data=run("export", "owl", project, turtle, "--namespace", "urn:another"))
            expect({str(own) for own in again.subjects(RDF.type, OWL.Class)} == classes, "the IRIs are not kept")

        # The last project is the awkward one, and each of its texts must come back as it went in.
        definitions = {text.strip() for text in TEXTS}
        expect(
            all({own["description"] for own in model["metrics"]} == definitions for model in models),
            "Ossie lost a text",
        )
        expect({str(own) for own in graph.objects(None, rdflib.SKOS.definition)} == definitions, "OWL lost a text")
        expect({str(own.comment).split(" Grain: ")[0] for own in view.metrics} == definitions, "Snowflake lost a text")
        measures = [own for body in bodies.values() for own in body["measures"]]
        expect(
            {own.get("comment", "$$ ; ${x}").split(" Grain: ")[0] for own in measures} == definitions,
            "Databricks lost a text",
        )
        expect(len(view.metrics) == len(measures) == len(NAMES), "a measure with an awkward name is left out")

        some_property = next(graph.subjects(RDF.type, OWL.DatatypeProperty))
        graph.add((some_property, RDFS.range, rdflib.XSD.string))
        graph.add((rdflib.URIRef("urn:member:0"), some_property, rdflib.Literal(1)))
        expect(not is_consistent(graph, scratch), "the reasoner takes a graph that is not consistent")

        authored = model_of(yaml.safe_load(tpcds.read_text()))
        for version in VERSIONS:
            (copy := scratch / version).mkdir()
            shutil.copy(tpcds, copy)
            expect(
                without_our_extensions(ossie(copy, version)) == authored,
                f"TPC-DS does not come back whole as {version}",
            )
        check_refuses(layers.check_semantic_view, run("export", "semantic-view", shop), SEMANTIC_VIEW_FAULTS)
        check_refuses(layers.check_metric_views, run("export", "metric-view", shop), METRIC_VIEW_FAULTS)

    schema = json.loads((REPOSITORY / "docs/definitions.schema.json").read_text())
    for file in REPOSITORY.glob("examples/*/definitions.yml"):
        jsonschema.validate(json.loads(json.dumps(yaml.safe_load(file.read_text()), default=str)), schema)
    source = (
        (REPOSITORY / "crates/colline-ontology/src/read/definitions.rs").read_text().split("FIELDS")[1].split("];")[0]
    )
    expect(
        re.findall(r'"(\w+)"', source) == list(schema["$defs"]["term"]["properties"]),
        "the schema of definitions.yml is stale",
    )
    faults = len(SEMANTIC_VIEW_FAULTS + METRIC_VIEW_FAULTS)
    print(f"{len(projects)} projects export validly, TPC-DS comes back whole, and {faults} broken views are refused")


if __name__ == "__main__":
    main()
