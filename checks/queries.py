"""A seeded generator of DuckDB queries. Names come from a small pool, so that they shadow and collide."""

import random
from collections.abc import Callable
from dataclasses import dataclass

TABLES = {
    "t0": ["id", "k", "a", "b", "s", "d", "xs"],
    "t1": ["id", "k", "c", "n", "u", "d"],
    "t2": ["k", "a", "m", "s", "xs"],
    "t3": ["id", "b", "n", "m", "u"],
}
NAMES = {
    "int": ["id", "k", "a", "b", "c", "n", "m"],
    "varchar": ["s", "u", "w"],
    "date": ["d", "e"],
    "int[]": ["xs", "ys"],
}
TYPES = {name: kind for kind, names in NAMES.items() for name in names}
DDL = "".join(
    f"create table {table} ({', '.join(f'{name} {TYPES[name]}' for name in names)});\n"
    for table, names in TABLES.items()
)
JOINS = ["join", "join", "left join", "left join", "right join", "full join"]


@dataclass
class Query:
    sql: str
    names: list[str]


@dataclass
class Scope:
    """A FROM clause. Each column is its type and the ways in which it can be written."""

    sql: str
    columns: list[tuple[str, list[str]]]
    # What `*` gives.
    star: list[str]
    aliases: dict[str, list[str]]


class Generator:
    def __init__(self, seed: str) -> None:
        self.rng = random.Random(seed)
        self.tables = dict(TABLES)
        self.count = 0

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def alias(self) -> str:
        self.count += 1
        return f"r{self.count}"

    def column(self, scope: Scope, kind: str) -> str | None:
        own = [spellings for own_kind, spellings in scope.columns if own_kind == kind]
        return self.rng.choice(self.rng.choice(own)) if own else None

    def value(self, scope: Scope, kind: str, depth: int = 2) -> str:
        def of(wanted: str) -> str:
            return self.value(scope, wanted, depth - 1)

        constant = {"int": "7", "varchar": "'x'", "date": "date '2026-03-09'", "int[]": "[1, 2]"}[kind]
        if depth <= 0 or self.chance(0.45):
            return self.column(scope, kind) or constant
        forms: list[Callable[[], str]] = [
            lambda: f"coalesce({of(kind)}, {of(kind)})",
            lambda: f"case when {self.condition(scope, depth - 1)} then {of(kind)} else {of(kind)} end",
        ]
        by_kind: dict[str, list[Callable[[], str]]] = {
            "int": [
                lambda: f"({of('int')} + {of('int')})",
                lambda: f"({of('int')} - 2 * {of('int')})",
                lambda: f"length({of('varchar')})::int",
                lambda: f"extract(day from {of('date')})::int",
                lambda: f"date_diff('day', {of('date')}, {of('date')})::int",
                lambda: f"({of('int[]')})[1]",
                lambda: f"({{'a': {of('int')}, 'b': {of('int')}}}).a",
                lambda: self.scalar_subquery(scope),
            ],
            "varchar": [
                lambda: f"({of('varchar')} || {of('varchar')})",
                lambda: f"upper({of('varchar')})",
                lambda: f"({of('int')})::varchar",
            ],
            "date": [lambda: f"({of('date')} + ({of('int')})::int)"],
            "int[]": [
                lambda: f"[{of('int')}, {of('int')}]",
                lambda: f"list_transform({of('int[]')}, lambda a: a + {self.column(scope, 'int') or 1})",
            ],
        }
        return self.rng.choice(forms + by_kind[kind] * 2)()

    def correlated(self, outer: Scope) -> tuple[Scope, str]:
        """A table, with the outer columns that it does not hide, and a condition that ties the two."""
        inner = self.source(0)
        condition = f"{self.value(inner, 'int', 0)} {self.rng.choice(['=', '=', '<'])} {self.qualified(outer, 'int')}"
        seen = [
            (kind, own)
            for kind, all_own in outer.columns
            if (own := [name for name in all_own if name not in inner.star])
        ]
        return Scope(inner.sql, inner.columns + seen, inner.star, inner.aliases), condition

    def qualified(self, scope: Scope, kind: str) -> str:
        return self.rng.choice(
            [name for own, names in scope.columns if own == kind for name in names if "." in name] or ["1"]
        )

    def scalar_subquery(self, outer: Scope) -> str:
        inner, condition = self.correlated(outer)
        own = Scope("", inner.columns[: len(inner.star)], [], {})
        aggregate = f"{self.rng.choice(['max', 'min', 'count'])}({self.value(own, 'int', 0)})"
        return f"(select {aggregate} from {inner.sql} where {condition})::int"

    def condition(self, scope: Scope, depth: int = 1) -> str:
        number = self.value(scope, "int", depth)

        def exists() -> str:
            inner, condition = self.correlated(scope)
            return f"exists (select * from {inner.sql} where {condition})"

        def is_in() -> str:
            inner = self.source(0)
            return f"{number} in (select {self.value(inner, 'int', 0)} from {inner.sql})"

        forms: list[Callable[[], str]] = [
            lambda: f"{number} > {self.rng.randint(1, 4)}",
            lambda: f"{number} <> {self.value(scope, 'int', depth)}",
            lambda: f"{number} between 2 and 80",
            lambda: f"{self.value(scope, 'varchar', depth)} is not null",
            lambda: f"({number} % 2 = 0 or {self.value(scope, 'varchar', 0)} = 'x')",
        ]
        return self.rng.choice(forms * 2 + [exists, is_in])()

    def scope_of(self, sql: str, alias: str, names: list[str]) -> Scope:
        return Scope(sql, [(TYPES[name], [name, f"{alias}.{name}"]) for name in names], list(names), {alias: names})

    def fresh(self, kind: str, taken: list[str]) -> str | None:
        free = [name for name in NAMES[kind] if name not in taken]
        return self.rng.choice(free) if free else None

    def renamed(self, names: list[str]) -> list[str]:
        new: list[str] = []
        for name in names:
            new.append(self.fresh(TYPES[name], new) or name)
        return new

    def source(self, depth: int) -> Scope:
        alias = self.alias()
        if depth > 0 and self.chance(0.55):
            query = self.query(depth - 1)
            sql, names = f"({query.sql})", query.names
        else:
            sql, names = self.rng.choice(list(self.tables.items())[-6:])
        if self.chance(0.1):
            names = self.renamed(names)
            return self.scope_of(f"{sql} as {alias} ({', '.join(names)})", alias, names)
        return self.scope_of(f"{sql} as {alias}", alias, names)

    def beside(self, left: Scope, right: Scope, sql: str, merged: list[str]) -> Scope:
        shared = set(left.star) & set(right.star)
        columns = [
            (kind, [name for name in names if name not in shared]) for kind, names in left.columns + right.columns
        ]
        columns = [(kind, names) for kind, names in columns if names] + [(TYPES[name], [name]) for name in merged]
        return Scope(
            sql, columns, left.star + [name for name in right.star if name not in merged], left.aliases | right.aliases
        )

    def joined(self, left: Scope, depth: int) -> Scope:
        alias, choice = self.alias(), self.rng.random()
        if choice < 0.12 and (items := self.column(left, "int[]")):
            names = self.rng.sample(NAMES["int"], self.rng.choice([1, 1, 2]))
            call = f"unnest({items}){' with ordinality' * (len(names) - 1)} as {alias} ({', '.join(names)})"
            return self.beside(left, self.scope_of("", alias, names), f"{left.sql} cross join {call}", [])
        if choice < 0.2:
            inner, condition = self.correlated(left)
            name = self.rng.choice(NAMES["int"])
            item = f"{self.value(inner, 'int', 1)} as {name}"
            lateral = f"lateral (select {item} from {inner.sql} where {condition}) as {alias}"
            return self.beside(left, self.scope_of("", alias, [name]), f"{left.sql} cross join {lateral}", [])
        right, join = self.source(depth), self.rng.choice(JOINS)
        shared = [name for name in right.star if left.star.count(name) == 1]
        keys = [name for name in shared if TYPES[name] == "int"]
        if choice < 0.24 and shared and all(left.star.count(name) < 2 for name in right.star):
            return self.beside(left, right, f"{left.sql} natural {join} {right.sql}", shared)
        if choice < 0.5 and keys:
            key = self.rng.choice(keys)
            return self.beside(left, right, f"{left.sql} {join} {right.sql} using ({key})", [key])
        condition = f"{self.qualified(left, 'int')} = {self.qualified(right, 'int')}"
        if choice < 0.58:
            return Scope(
                f"{left.sql} {self.rng.choice(['semi', 'anti'])} join {right.sql} on {condition}",
                left.columns,
                left.star,
                left.aliases,
            )
        return self.beside(left, right, f"{left.sql} {join} {right.sql} on {condition}", [])

    def tables_of(self, depth: int) -> Scope:
        scope = self.source(depth)
        for _ in range(self.rng.choice([0, 0, 1, 1, 2])):
            scope = self.joined(scope, depth - 1)
        return scope

    def star(self, scope: Scope) -> tuple[str, list[str]]:
        alias, names = self.rng.choice(list(scope.aliases.items()))
        sql, names = (
            ("*", scope.star) if len(set(scope.star)) == len(scope.star) and self.chance(0.6) else (f"{alias}.*", names)
        )
        one, form = self.rng.choice(names), self.rng.randrange(7)
        if form == 0 and len(names) > 1:
            return f"{sql} exclude ({one})", [name for name in names if name != one]
        if form == 1:
            return f"{sql} replace ({self.value(scope, TYPES[one])} as {one})", list(names)
        if form == 2 and (new := self.fresh(TYPES[one], names)):
            return f"{sql} rename ({one} as {new})", [new if name == one else name for name in names]
        if form == 3 and sql == "*" and len(scope.aliases) == 1:
            return f"columns('^({one}|k)$')", [name for name in names if name in (one, "k")]
        return sql, list(names)

    def window(self, scope: Scope) -> str:
        """Ties do not show in any of these."""
        value, key, order = (self.value(scope, "int", depth) for depth in (1, 0, 0))
        call = self.rng.choice(
            [f"sum({value})", f"max({value})", "rank()", "count(*)", f"count({value}) filter (where {key} > 2)"]
        )
        clauses = self.rng.choice(
            [f"partition by {key}", f"order by {order}", f"partition by {key} order by {order} desc"]
        )
        return f"({call} over {'v' if self.chance(0.2) else f'({clauses})'})::int"

    def items(self, scope: Scope, names: list[str], make: Callable[[str], str], least: int) -> list[str]:
        items = []
        for _ in range(self.rng.randint(least, 4)):
            kind = self.rng.choice(["int"] * 5 + list(NAMES))
            if name := self.fresh(kind, names):
                items.append(f"{make(kind)} as {name}")
                names.append(name)
        return items

    def plain(self, depth: int) -> Query:
        scope = self.tables_of(depth)
        first, names = self.star(scope) if self.chance(0.3) else ("", [])

        def make(kind: str) -> str:
            earlier = [name for name in names if TYPES[name] == kind and name not in scope.star and not first]
            if earlier and self.chance(0.3):
                return self.rng.choice(earlier)
            if kind == "int" and self.chance(0.05):
                return f"unnest({self.value(scope, 'int[]', 1)})"
            return self.window(scope) if kind == "int" and self.chance(0.15) else self.value(scope, kind)

        items = [first] * bool(first) + self.items(scope, names, make, 0 if first else 1)
        where = f" where {self.condition(scope)}" * self.chance(0.35)
        qualify = f" qualify {self.window(scope)} > 0" * self.chance(0.06)
        named = f" window v as (partition by {self.qualified(scope, 'int')})" * (
            " over v" in "".join([*items, qualify])
        )
        limit = " order by all limit 15" * self.chance(0.06)
        distinct = " distinct" * self.chance(0.12)
        return Query(f"select{distinct} {', '.join(items)} from {scope.sql}{where}{named}{qualify}{limit}", names)

    def grouped(self, depth: int) -> Query:
        scope = self.tables_of(depth)
        kinds = self.rng.choices(["int", "int", "varchar", "date"], k=self.rng.randint(1, 2))
        keys, names = (
            [self.value(scope, kind, self.rng.randint(0, 1)) for kind in kinds],
            self.renamed([NAMES[kind][0] for kind in kinds]),
        )
        # A bare number would be a position, and DuckDB does not check the CTEs that nothing uses.
        keys = [f"({key} + 0)" if key.isdigit() else key for key in keys]
        items = [f"{key} as {name}" for key, name in zip(keys, names, strict=True)]

        def aggregate(kind: str) -> str:
            value, number = self.value(scope, kind, 1), self.value(scope, "int", 0)
            calls = {
                "int": [f"sum({value})::int", f"count(distinct {value})::int", "count(*)::int"],
                "int[]": [f"list({number} order by {number})"],
            }
            return self.rng.choice(
                [*calls.get(kind, []), f"max({value})", f"min({value}) filter (where {self.condition(scope, 0)})"]
            )

        by = self.rng.choice(
            ["all", ", ".join(keys), ", ".join(map(str, range(1, len(keys) + 1))), f"rollup ({', '.join(keys)})"]
        )
        items += self.items(scope, names, aggregate, 1)
        having = f" having {aggregate('int')} > 0" * self.chance(0.2)
        return Query(f"select {', '.join(items)} from {scope.sql} group by {by}{having}", names)

    def combined(self, depth: int) -> Query:
        left, scope = self.query(depth - 1), self.tables_of(depth - 1)
        if self.chance(0.25):
            right = self.query(depth - 1)
            return Query(f"({left.sql}) union all by name ({right.sql})", list(dict.fromkeys(left.names + right.names)))
        items = [self.value(scope, TYPES[name], 1) for name in left.names]
        operator = self.rng.choice(
            ["union all", "union all", "union", "except", "except all"] + ["intersect"] * (len(items) == 1)
        )
        return Query(f"({left.sql}) {operator} select {', '.join(items)} from {scope.sql}", left.names)

    def with_ctes(self, depth: int) -> Query:
        outer, ctes = dict(self.tables), []
        for name in self.rng.sample(["c1", "c2", "c3", "t0", "t2"], self.rng.randint(1, 2)):
            query = self.query(depth - 1)
            names = self.renamed(query.names) if self.chance(0.2) else query.names
            listed = f" ({', '.join(names)})" * (names != query.names)
            ctes.append(f"{name}{listed} as ({query.sql})")
            self.tables = {own: columns for own, columns in self.tables.items() if own != name} | {name: names}
        body = self.rng.choice([self.plain, self.grouped])(depth - 1)
        self.tables = outer
        return Query(f"with {', '.join(ctes)} {body.sql}", body.names)

    def recursive(self, depth: int) -> Query:
        scope, step = self.tables_of(depth - 1), self.rng.choice(["a, b", "b, a", "a + b, a"])
        start = f"select 1, {self.value(scope, 'int', 1)}, {self.value(scope, 'int', 1)} from {scope.sql}"
        names = self.rng.sample(["n", "a", "b"], self.rng.randint(1, 3))
        walk = f"walk (n, a, b) as ({start} union all select n + 1, {step} from walk where n < 3)"
        return Query(f"with recursive {walk} select {', '.join(names)} from walk", names)

    def reshaped(self, depth: int) -> Query:
        scope = self.tables_of(depth - 1)
        k, a, b, s = (self.value(scope, kind, 1) for kind in ["int", "int", "int", "varchar"])
        rows = f"(select {k} as k, {a} as a, {b} as b, {s} as s from {scope.sql})"
        forms = [
            (f"{rows} pivot (max(a) for s in ('x' as n, 'y' as m))", ["k", "b", "n", "m"]),
            (f"{rows} pivot (min(a + b) for s in ('x' as n, 'y' as m) group by k)", ["k", "n", "m"]),
            (f"(pivot {rows} on s in ('x' as n, 'y' as m) using max(b) group by a)", ["a", "n", "m"]),
            (f"{rows} unpivot (n for u in (a, b))", ["k", "s", "u", "n"]),
            (f"(unpivot {rows} on columns(* exclude (s)) into name w value m)", ["s", "w", "m"]),
        ]
        sql, all_names = self.rng.choice(forms)
        names = self.rng.sample(all_names, self.rng.randint(1, len(all_names)))
        return (
            Query(f"select * from {sql}", all_names)
            if self.chance(0.4)
            else Query(f"select {', '.join(names)} from {sql}", names)
        )

    def query(self, depth: int = 2) -> Query:
        nested = [self.combined] * 2 + [self.with_ctes] * 3 + [self.reshaped] * 2 + [self.recursive]
        return self.rng.choice([self.plain] * 6 + [self.grouped] * 3 + nested * (depth > 0))(depth)
