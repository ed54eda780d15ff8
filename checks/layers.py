"""Checkers for Snowflake's semantic views and Databricks' metric views, from those platforms' documented rules.

No offline tool reads either. Each checker gives what it read, or raises `Invalid`.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import networkx
import sqlglot
import yaml
from sqlfluff.dialects.dialect_snowflake_keywords import snowflake_reserved_keywords
from sqlglot import exp

RESERVED = set(snowflake_reserved_keywords.split())
TOKEN = re.compile(r"""\s+|--[^\n]*|('(?:[^'\\]|\\.|'')*'|"(?:[^"]|"")*"|[A-Za-z_][\w$]*|\$\$|[^'"])""", re.S | re.A)
VIEW = re.compile(
    r"(?:\s|--[^\n]*\n)*CREATE OR REPLACE VIEW (\w+|`(?:[^`]|``)+`) WITH METRICS LANGUAGE YAML AS \$\$(.*?)\$\$;\n",
    re.S | re.A,
)


class Invalid(Exception):
    pass


def require(holds: object, rule: str) -> None:
    if not holds:
        raise Invalid(rule)


def require_distinct(names: Iterable[str], what: str) -> None:
    folded = [name.lower() for name in names]
    require(len(set(folded)) == len(folded), f"two {what} have one name")


def parsed(sql: str, dialect: str) -> Any:
    try:
        return sqlglot.parse_one(f"SELECT ({sql})", dialect).expressions[0]
    except sqlglot.errors.SqlglotError as error:
        raise Invalid(f"{sql} does not parse") from error


@dataclass
class Item:
    """A table, a dimension or a metric."""

    table: str
    name: str = ""
    sql: str = ""
    keys: list[list[str]] = field(default_factory=list)
    synonyms: list[str] = field(default_factory=list)
    comment: str | None = None


@dataclass
class SemanticView:
    tables: list[Item]
    relationships: list[tuple[str, str, str, list[str]]]
    dimensions: list[Item]
    metrics: list[Item]


class Tokens:
    def __init__(self, text: str) -> None:
        self.left: list[str] = []
        position = 0
        while position < len(text):
            match = TOKEN.match(text, position)
            require(match and match[1] != "$$", "a quote is not closed")
            assert match
            self.left += [match[1]] if match[1] else []
            position = match.end()
        self.left = [""] + self.left[::-1]

    def eat(self, words: str) -> bool:
        wanted = words.split()
        found = [token.upper() for token in self.left[: -len(wanted) - 1 : -1]] == wanted
        del self.left[len(self.left) - len(wanted) * found :]
        return found

    def expect(self, words: str) -> None:
        require(self.eat(words), f"expected {words}, found {self.left[-1]}")

    def name(self) -> str:
        token = self.left.pop()
        if token.startswith('"'):
            return token[1:-1].replace('""', '"')
        require(re.fullmatch(r"[A-Za-z_][\w$]*", token) and token.upper() not in RESERVED, f"{token} is not a name")
        return token.upper()

    def string(self) -> str:
        require(self.left[-1].startswith("'"), f"expected a string, found {self.left[-1]}")
        return re.sub(
            r"''|\\u....|\\.",
            lambda escape: "'" if escape[0] == "''" else escape[0].encode().decode("unicode_escape"),
            self.left.pop()[1:-1],
        )

    def bracketed(self, read: Callable[[], Any]) -> list[Any]:
        self.expect("(")
        items = [read()]
        while self.eat(","):
            items.append(read())
        self.expect(")")
        return items

    def described(self, item: Item) -> Item:
        item.synonyms = self.bracketed(self.string) if self.eat("WITH SYNONYMS =") else []
        item.comment = self.string() if self.eat("COMMENT =") else None
        return item

    def table(self) -> Item:
        table = Item(self.name())
        self.expect("AS")
        table.name = self.name()
        while self.eat("."):
            table.name = self.name()
        table.keys = [self.bracketed(self.name)] if self.eat("PRIMARY KEY") else []
        while self.eat("UNIQUE"):
            table.keys.append(self.bracketed(self.name))
        return self.described(table)

    def relationship(self) -> tuple[str, str, str, list[str]]:
        name = self.name()
        self.expect("AS")
        source = self.name()
        self.bracketed(self.name)
        self.expect("REFERENCES")
        return name, source, self.name(), self.bracketed(self.name)

    def expression(self) -> Item:
        item, depth = Item(self.name()), 0
        self.expect(".")
        item.name = self.name()
        self.expect("AS")
        while self.left[-1] and (depth or self.left[-1].upper() not in (",", ")", "WITH", "COMMENT")):
            token = self.left.pop()
            depth += (token == "(") - (token == ")")
            is_joined = token in tuple(".=>|0123456789") and item.sql[-1:] in tuple(".<>|0123456789")
            item.sql += token if is_joined or "." in (token, item.sql[-1:]) else f" {token}"
        return self.described(item)


def check_semantic_view(text: str) -> SemanticView:
    tokens = Tokens(text)
    tokens.expect("CREATE OR REPLACE SEMANTIC VIEW")
    tokens.name()
    clauses = {
        "TABLES": tokens.table,
        "RELATIONSHIPS": tokens.relationship,
        "DIMENSIONS": tokens.expression,
        "METRICS": tokens.expression,
    }
    view = SemanticView(*(tokens.bracketed(read) if tokens.eat(clause) else [] for clause, read in clauses.items()))
    tokens.expect(";")
    require(tokens.left == [""], "there is more than one statement")
    require(view.tables and view.dimensions + view.metrics, "it needs a table, and a dimension or a metric")

    tables = {table.table: table for table in view.tables}
    require_distinct((table.table for table in view.tables), "tables")
    require_distinct((name for name, *_ in view.relationships), "relationships")
    require_distinct((f"{own.table}.{own.name}" for own in view.dimensions + view.metrics), "expressions")
    for _, source, target, columns in view.relationships:
        require(source in tables and target in tables, "a relationship must name tables by alias")
        require(columns in tables[target].keys, "a relationship must refer to a key")
    links: networkx.DiGraph[str] = networkx.DiGraph([(source, target) for _, source, target, _ in view.relationships])
    require(networkx.is_directed_acyclic_graph(links), "relationships must not make a cycle")

    def folded(name: exp.Identifier) -> str:
        return name.name if name.quoted else name.name.upper()

    expressions = {
        (own.table, own.name): parsed(own.sql, "snowflake").unnest() for own in view.dimensions + view.metrics
    }
    for own in view.dimensions + view.metrics:
        expression = expressions[own.table, own.name]
        require(own.table in tables, f"{own.table} is not an alias")
        require(bool(expression.find(exp.AggFunc)) == (own in view.metrics), "metrics, and only they, aggregate")
        for column in expression.find_all(exp.Column):
            require(not column.table or folded(column.args["table"]) == own.table, "it reads another table's column")
            require(column.this.quoted or column.name.upper() not in RESERVED, f"{column.name} is reserved")
            hider = expressions.get((own.table, folded(column.this)), column)
            require(
                isinstance(hider, exp.Column) and folded(hider.this) == folded(column.this),
                f"{column.name} is shadowed",
            )
    return view


def check_metric_views(text: str) -> dict[str, Any]:
    views, position = [], 0
    while position < len(text):
        match = VIEW.match(text, position)
        require(match and "$$" not in match[2], "expected a view between two pairs of dollar signs")
        assert match
        try:
            views.append((match[1], yaml.safe_load(match[2])))
        except yaml.YAMLError as error:
            raise Invalid("the body is not YAML") from error
        check_body(views[-1][1])
        position = match.end()
    require(views, "there is no view")
    require_distinct((name for name, _ in views), "views")
    return dict(views)


def check_body(view: dict[str, Any]) -> None:
    require(view.keys() <= {"version", "source", "comment", "filter", "joins", "fields", "measures"}, "an unknown key")
    require(str(view.get("version")) == "1.1" and isinstance(view.get("source"), str), "it needs version and source")
    joins, fields, measures = (view.get(key, []) for key in ("joins", "fields", "measures"))
    require(fields or measures, "it needs fields or measures")
    for join in joins:
        require(join.keys() - {"rely"} == {"name", "source", "on"}, "a join needs name, source and a quoted on")
    for own in fields + measures:
        require({"name", "expr"} <= own.keys() <= {"name", "expr", "comment", "display_name", "synonyms"}, "wrong keys")
        labels = [own.get("display_name", ""), *own.get("synonyms", [])]
        require(all(isinstance(text, str) for text in [*labels, own["name"], own.get("comment", "")]), "not text")
        require(len(labels) <= 11 and max(map(len, labels)) <= 255, "too many synonyms, or too long a label")
        require(
            bool(parsed(own["expr"], "databricks").find(exp.AggFunc)) == (own in measures),
            "measures, and only they, aggregate",
        )
    owners = ["source", *(join["name"] for join in joins)]
    require_distinct(owners, "joins")
    require_distinct((own["name"] for own in fields + measures), "fields or measures")
    for sql in [join["on"] for join in joins] + [own["expr"] for own in fields + measures]:
        require(
            all(column.table in owners for column in parsed(sql, "databricks").find_all(exp.Column)),
            f"{sql} names no join",
        )
    for source in [view["source"], *(join["source"] for join in joins)]:
        require(isinstance(parsed(source, "databricks").unnest(), exp.Column), f"{source} is not a table's name")
