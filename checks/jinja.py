#!/usr/bin/env python3
"""Check that what the template tests expect is what Python's Jinja gives."""

import datetime
import itertools
import re
import sys
from pathlib import Path

import jinja2

CASES = Path(__file__).parents[1] / "crates/colline/tests/dbt/templates.txt"


def main() -> None:
    environment = jinja2.Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])
    modules = {"re": re, "datetime": datetime, "itertools": itertools}
    cases = [line.split(" => ") for line in CASES.read_text().splitlines()]
    for template, expected in cases:
        if (found := environment.from_string(template).render(modules=modules)) != expected:
            sys.exit(f"{template}\ngives {found}\nnot   {expected}")
    print(f"Jinja agrees on {len(cases)} templates")


if __name__ == "__main__":
    main()
