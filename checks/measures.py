#!/usr/bin/env python3
"""Build seeded random pipelines, and run each exported metric on the tables that it names in DuckDB.

The data obey the declared keys, and break those that are not declared. For every metric of `export ossie`, over
sources or over models:
- each group that has source rows is in the model once, with the metric's value;
- any other group of the model is NULL, or has the metric's value for no rows.
"""

import argparse
import math
import random
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import sqlglot
import yaml
from sqlglot import exp

JOINS = ["join", "left join", "left join", "right join", "full join"]
KEYS = ["g", "dim_id"]
CARRIED = "id, dim_id, g, x, y, s"
ROW_VALUES = [
    "{x} + 1",
    "{x} * {y}",
    "{x} / 4",
    "{x} // 3",
    "2 - {x} % 3",
    "coalesce({x}, 0)",
    "coalesce({x}, {y})",
    "case when {s} = 'a' then {x} end",
    "case when {s} = 'a' then {x} else 0 end",
    "case when {x} is null then 1 end",
    "greatest({x}, {y})",
    "-abs({x})",
    "nullif({x}, 2)",
    "1",
]
AGGREGATES = [
    "sum({0})",
    "sum({0})",
    "avg({0})",
    "min({0})",
    "count({0})",
    "count(distinct {0})",
    "count(*)",
    "sum({0}) / count(*)",
    "sum({0}) filter (where {1} <> 'b')",
    "count(*) filter (where {1} is null)",
    "coalesce(sum({0}), 0)",
]


@dataclass
class Pipeline:
    """A `fact` refers to a `dim`, may have one `ext`, and has many of `child`. Its model is `m (k, v)`."""

    name: str
    rng: random.Random
    key: str = ""
    tables: list[str] = field(default_factory=list)
    rows: list[str] = field(default_factory=list)
    views: list[str] = field(default_factory=list)
    ctes: list[str] = field(default_factory=list)

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def table(self, name: str, columns: str, rows: list[tuple[object, ...]]) -> None:
        self.tables.append(f"create table {self.name}_{name} ({columns});")
        values = ", ".join(repr(row).replace("None", "null") for row in rows)
        # DuckDB would refuse the rows of two tables that refer to each other.
        bare = ", ".join(" ".join(column.split()[:2]) for column in columns.split(", "))
        self.rows.append(f"create table {self.name}_{name} ({bare}); insert into {self.name}_{name} values {values};")

    def sources(self) -> None:
        rng, name = self.rng, self.name
        dim_key, fact_key, ext_key, refers, not_null, ext_refers, has_ext = (self.chance(0.8) for _ in range(7))
        primary = {True: " primary key", False: ""}

        def number() -> int | None:
            return None if self.chance(0.2) else rng.randint(-5, 20)

        dims = [1, 2, 3, 4] + ([] if dim_key else [2])
        self.table("dim", f"id int{primary[dim_key]}, w int", [(own, number()) for own in dims])
        facts = list(range(1, 13)) + ([] if fact_key else [3])
        parents = [1, 2, 3] + ([] if refers else [9, 9]) + ([] if not_null else [None, None])
        dim_id = "dim_id int" + " not null" * not_null + f" references {name}_dim (id)" * refers
        own_id = f"id int{primary[fact_key]}" + f" references {name}_ext (id)" * has_ext
        fact_rows = [
            (own, rng.choice(parents), rng.randint(1, 3), number(), number(), rng.choice("abc")) for own in facts
        ]
        self.table("fact", f"{own_id}, {dim_id}, g int, x int, y double, s text", list(fact_rows))
        exts = list(range(1, 13 if has_ext else 8)) + ([] if ext_refers else [40]) + ([] if ext_key else [1])
        ext_id = f"id int{primary[ext_key]}" + f" references {name}_fact (id)" * ext_refers
        self.table("ext", f"{ext_id}, z int", [(own, number()) for own in exts])
        children: list[tuple[object, ...]] = [(rng.randint(1, 9), number()) for _ in range(15)]
        self.table("child", f"fact_id int not null references {name}_fact (id), c int", children)

    def relation(self, query: str) -> str:
        """The query as a view, a CTE or a subquery."""
        name = f"{self.name}_r{len(self.views) + len(self.ctes)}"
        form = self.rng.randrange(3)
        if form == 0:
            self.views.append(f"create view {name} as {self.with_ctes(query)};")
        elif form == 1:
            self.ctes.append(f"{name} as ({query})")
        return f"({query})" if form == 2 else name

    def with_ctes(self, query: str) -> str:
        return f"with {', '.join(self.ctes)} {query}" if self.ctes else query

    def value(self, owner: str) -> str:
        return self.rng.choice(ROW_VALUES).format(x=f"{owner}.x", y=f"{owner}.y", s=f"{owner}.s")

    def dim(self) -> str:
        dim = f"{self.name}_dim"
        forms = [
            f"select * from {dim}",
            f"select * from {dim} where id > 1",
            f"select id, max(w) as w from {dim} group by 1",
        ]
        return dim if self.chance(0.6) else self.relation(self.rng.choice(forms))

    def joined(self, rows: str) -> tuple[str, str]:
        """A FROM that has the rows as `f`, and a column of what is joined."""
        name, rng = self.name, self.rng
        others = [(self.dim(), "o.id = f.dim_id", "o.w")] * 4 + [(f"{name}_ext", "o.id = f.id", "o.z")] * 3
        others += [
            (f"{name}_child", "o.fact_id = f.id", "o.c"),
            (f"{name}_fact", rng.choice(["o.id = f.id", "o.id = f.g"]), "o.x"),
        ]
        other, condition, column = rng.choice(others)
        condition += rng.choice(
            [f" and {column} > 3", " and f.s <> 'a'", " or o.id = 1"][: 2 + ("id" in column)]
        ) * self.chance(0.15)
        sides = [f"{rows} f", f"{other} o"][:: rng.choice([1, 1, -1])]
        return f"{sides[0]} {rng.choice(JOINS)} {sides[1]} on {condition}", column

    def step(self, rows: str) -> str:
        def keeping(x: str) -> str:
            return f"select f.id, f.dim_id, f.g, {x} as x, f.y, f.s"

        if self.chance(0.45):
            tables, column = self.joined(rows)
            x = self.rng.choice(["f.x", "f.x", "f.x", f"f.x + {column}", f"coalesce({column}, f.x)", self.value("f")])
            return f"{keeping(x)} from {tables}"
        if self.chance(0.75):
            return f"{keeping(self.value('f'))} from {rows} f"
        changes = [
            f"select * from {rows} where x > 0",
            f"select distinct 1 as id, dim_id, g, 1 as x, 1.0 as y, 'a' as s from {rows}",
            f"select * from {rows} order by all limit 5",
            f"select * from {rows} union all select * from {rows}",
            f"select f.* from {rows} f, range(2)",
            f"select {CARRIED}, unnest([1, 2]) as n from {rows}",
            f"select min(id) as id, dim_id, g, max(x) as x, 1.0 as y, s from {rows} group by dim_id, g, s",
            f"{keeping('sum(x) over (partition by g)')} from {rows} f",
            f"select f.* from {rows} f semi join {self.name}_child c on c.fact_id = f.id",
        ]
        return self.rng.choice(changes)

    def aggregated(self, key: str) -> str:
        rows = f"{self.name}_fact"
        for _ in range(self.rng.choice([0, 1, 1, 2, 3])):
            rows = self.relation(self.step(rows))
        tables, column = self.joined(rows) if self.chance(0.35) else (f"{rows} f", "f.x")
        argument = self.rng.choice(["f.x", "f.x", self.value("f"), column])
        aggregate = self.rng.choice(AGGREGATES).format(argument, "f.s")
        having = " having count(*) > 3" * self.chance(0.04)
        return f"select f.{key} as k, {aggregate} as v from {tables} group by f.{key}{having}"

    def build(self) -> None:
        self.sources()
        self.key = self.rng.choice(KEYS)
        query = self.aggregated(self.key)
        if self.chance(0.2):
            other, join = self.relation(self.aggregated(self.rng.choice([self.key] * 3 + KEYS))), self.rng.choice(JOINS)
            both = self.rng.choice(["a.v - b.v", "a.v + coalesce(b.v, 0)", "coalesce(a.v, b.v)"])
            tables = f"{self.relation(query)} a {join} {other} b on a.k = b.k"
            query = f"select coalesce(a.k, b.k) as k, {both} as v from {tables}"
        if self.key == "dim_id" and self.chance(0.5):
            value = self.rng.choice(["t.v", "t.v", "coalesce(t.v, 0)", "coalesce(t.v, 7)", "t.v * 2", "t.v + d.w"])
            tables = f"{self.dim()} d {self.rng.choice(JOINS)} {self.relation(query)} t on t.k = d.id"
            query = f"select coalesce(t.k, d.id) as k, {value} as v from {tables}"
        self.views.append(f"create view {self.name}_m as {self.with_ctes(query)};")

    def source_rows(self, tables: dict[str, list[str]]) -> str:
        """Each row of these tables once, with the group of its fact as `k`. Each table is given with its columns."""
        facts = sorted((table for table, columns in tables.items() if "g" in columns), reverse=True)
        if facts:
            others = " ".join(f"full join {own} on {own}.id = {facts[0]}.id" for own in tables if own != facts[0])
            return f"{facts[0]}.{self.key} as k, {{}} from {facts[0]} {others}"
        ((table, columns),) = tables.items()
        link = {"w": "f.dim_id = {}.id", "z": "f.id = {}.id", "c": "f.id = {}.fact_id"}[columns[-1]].format(table)
        return f"(select min(f.{self.key}) from {self.name}_fact f where {link}) as k, {{}} from {table}"


def metric_values(
    database: duckdb.DuckDBPyConnection, pipeline: Pipeline, sql: str, datasets: list[str]
) -> tuple[dict[Any, Any], Any]:
    """By group, and for no rows. As a semantic layer does, it works out each aggregate on its own tables."""
    formula: Any = sqlglot.parse_one(f"({sql})", "duckdb")
    groups: list[dict[Any, Any]] = []
    of_no_rows = []
    for number, aggregate in enumerate(list(formula.find_all(exp.Sum, exp.Count, exp.Avg, exp.Min))):
        tables = {column.table for column in aggregate.find_all(exp.Column)} or set(datasets)
        rows = pipeline.source_rows({table: database.sql(f"from {table}").columns for table in sorted(tables)})
        groups.append(dict(database.sql(f"select {rows.format(aggregate.sql('duckdb'))} group by 1").fetchall()))
        of_no_rows.append(0 if isinstance(aggregate, exp.Count) else None)
        aggregate.replace(sqlglot.parse_one(f"CAST(${number + 1} AS DOUBLE)", "duckdb"))

    def value(aggregates: list[Any]) -> Any:
        return database.execute(f"select {formula.sql('duckdb')}", aggregates).fetchall()[0][0]

    keys = {key for own in groups for key in own}
    return {
        key: value([own.get(key, empty) for own, empty in zip(groups, of_no_rows, strict=True)]) for key in keys
    }, value(of_no_rows)


def is_same(a: Any, b: Any) -> bool:
    if a is None or b is None:
        return a is b
    return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9) or (math.isnan(a) and math.isnan(b))


def difference(database: duckdb.DuckDBPyConnection, pipeline: Pipeline, metric: dict[str, Any]) -> str | None:
    sql = metric["expression"]["dialects"][0]["expression"]
    datasets = yaml.safe_load(metric["custom_extensions"][0]["data"])["datasets"]
    database.execute("\n".join(pipeline.rows + pipeline.views))
    expected, of_no_rows = metric_values(database, pipeline, sql, datasets)
    model = database.sql(f"select k, v from {pipeline.name}_m").fetchall()
    counts = Counter(key for key, _ in model)
    is_right = all(counts[key] == 1 for key in expected) and all(
        is_same(value, expected[key]) if key in expected else value is None or is_same(value, of_no_rows)
        for key, value in model
    )
    return None if is_right else "\n".join([*pipeline.tables, *pipeline.views, f"{sql} gives {expected}, not {model}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colline")
    parser.add_argument("--pipelines", type=int, default=1500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--over", choices=["sources", "models"], default="sources")
    options = parser.parse_args()
    pipelines = {f"p{n}": Pipeline(f"p{n}", random.Random(f"{options.seed} {n}")) for n in range(options.pipelines)}
    with tempfile.TemporaryDirectory() as scratch:
        for name, pipeline in pipelines.items():
            pipeline.build()
            Path(scratch, f"{name}.sql").write_text("\n".join(pipeline.tables + pipeline.views))
        terms = [
            {"name": name, "definition": "Any.", "kind": "measure", "columns": [f"{name}_m.v"]} for name in pipelines
        ]
        Path(scratch, "definitions.yml").write_text(yaml.safe_dump({"terms": terms}))
        command = [options.colline, "export", "ossie", scratch, "--dialect", "duckdb", "--ossie-version", "0.2.0.dev0"]
        command += ["--over", options.over]
        exported = subprocess.run(command, capture_output=True, check=True, text=True).stdout
    metrics = yaml.load(exported, yaml.CSafeLoader)["metrics"]
    database = duckdb.connect(config={"threads": 1})
    differences = [found for metric in metrics if (found := difference(database, pipelines[metric["name"]], metric))]
    if differences:
        sys.exit("\n\n".join(differences[:3]) + f"\n\n{len(differences)} of {len(metrics)} metrics are wrong")
    if not 0.2 < len(metrics) / len(pipelines) < 0.8:
        sys.exit(f"{len(metrics)} of {len(pipelines)} measures were exported, so the check shows little")
    joined = sum(" join " in "".join(pipelines[metric["name"]].views) for metric in metrics)
    print(
        f"{len(metrics)} of {len(pipelines)} measures are exported, {joined} through joins, and each equals its model"
    )


if __name__ == "__main__":
    main()
