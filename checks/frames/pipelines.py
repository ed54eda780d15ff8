"""Random data, and random pipelines over it. A pipeline is the source of a function `run`, which is given a reader."""

from __future__ import annotations

import random
import re

import steps

Data = dict[str, dict[str, list[object]]]

TABLES = {
    "orders": {"a": "number", "b": "number", "c": "number", "k": "key", "g": "key", "s": "text", "d": "time"},
    "shops": {"k": "key", "p": "number", "a": "number", "t": "text"},
}
ROWS = {"orders": 24, "shops": 6}
KEYS = ["ka", "kb", "kc", "kd", "ke"]
WORDS = ["red fox", "Blue", "green tea cup", " grey", "rose", "Black bean", "tan", "ruby red"]

# The letter that a step's template has for a column of each kind. In upper case it is a new column.
KINDS = {"n": "number", "k": "key", "t": "text", "d": "time"}
PLACEHOLDER = re.compile(r"<([nktdNKTD])(\d?)>")
SHARE_UNKNOWN = 0.01


def _value(kind: str, rng: random.Random) -> object:
    if kind == "number":
        return None if rng.random() < 0.08 else round(rng.uniform(-20, 100), 2)
    if kind == "time":
        return (
            f"{rng.randint(2021, 2023)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02} {rng.randint(0, 23):02}:00:00"
        )
    return rng.choice(KEYS if kind == "key" else WORDS)


def make_data(rng: random.Random) -> Data:
    return {
        table: {column: [_value(kind, rng) for _ in range(ROWS[table])] for column, kind in columns.items()}
        for table, columns in TABLES.items()
    }


def changed(data: Data, table: str, column: str, rng: random.Random) -> Data:
    values = [_value(TABLES[table][column], rng) for _ in range(ROWS[table])]
    return {**data, table: {**data[table], column: values}}


class _Writer:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.columns = dict(TABLES["orders"])
        self.count = 0

    def fill(self, step: steps.Step) -> str | None:
        """A step's code, for columns that the frame now has. There is none if it has too few."""
        chosen: dict[str, str] = {}
        new = {}
        for found in PLACEHOLDER.finditer(step.code):
            letter = found[1]
            if found[0] in chosen:
                continue
            if letter.isupper():
                self.count += 1
                chosen[found[0]] = f"{letter.lower()}{self.count}"
                new[chosen[found[0]]] = KINDS[letter.lower()]
                continue
            free = [
                name for name, kind in self.columns.items() if kind == KINDS[letter] and name not in chosen.values()
            ]
            if not free:
                return None
            # A new column is the likelier, so that steps build on one another.
            chosen[found[0]] = self.rng.choices(free, weights=range(1, len(free) + 1))[0]

        def filled(text: str) -> str:
            return PLACEHOLDER.sub(lambda found: chosen[found[0]], text)

        self.columns.update(new)
        if step.keeps is not None:
            kept = filled(step.keeps).split()
            self.columns = {name: kind for name, kind in self.columns.items() if name in kept or name in new}
        for name in filled(step.drops).split():
            del self.columns[name]
        return filled(step.code)


def pipeline(library: str, rng: random.Random) -> str:
    kit = steps.KITS[library]
    writer = _Writer(rng)
    is_lazy = library == "polars" and rng.random() < 0.5
    lines = [f'{name} = read("{table}"){".lazy()" * is_lazy}' for name, table in (("df", "orders"), ("shops", "shops"))]
    # Half of the pipelines keep their rows, so that every influence needs its own value edge.
    keeps_rows = rng.random() < 0.5
    for _ in range(rng.randint(3, 8)):
        choices = kit.of_values if keeps_rows or rng.random() < 0.6 else kit.of_rows
        is_unknown = rng.random() < SHARE_UNKNOWN
        step = rng.choice(kit.unknown if is_unknown else choices)
        code = writer.fill(step)
        if code is not None:
            if is_lazy and step.is_eager:
                code = f"df = df.collect(); {code}; df = df.lazy()"
            lines += [line.strip() + "  # unknown" * is_unknown for line in code.split("; ")]
    lines.append("return df.collect()" if is_lazy else "return df")
    return f"{kit.imports}\n\n\ndef run(read):\n" + "".join(f"    {line}\n" for line in lines)
