#!/usr/bin/env python3
"""Run the ontology's exports beside `export json`, on generated models that each have a key and a measure.

Build first: cargo build --release
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmark import COLLINE, DIALECT, measure

FORMATS, ROUNDS = ["ossie", "owl", "semantic-view", "metric-view"], 11


def add_keys_and_measures(folder: Path) -> int:
    """Each model keeps its rows, so that its measure is judged and composed all the way down."""
    models = sorted(folder.glob("models/*.sql"))
    terms = ["terms:"]
    for model in models:
        name, query = model.stem, model.read_text().replace("\nwhere b.c01 > 0", "").replace("\njoin", "\nleft join")
        key = f"alter table {name} add primary key (c00)"
        total = f"create view {name}_sum as select sum(c03) as v from {name}"
        model.write_text(f"{query};\n{key};\n{total}")
        terms += [f"  - name: Total {name}", "    definition: The sum of a column.", f"    columns: [{name}_sum.v]"]
    (folder / "definitions.yml").write_text("\n".join(terms))
    return len(models)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("generator", type=Path, help="generate_project.py")
    parser.add_argument("--models", type=int, default=2000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, options.generator, str(options.models), scratch], check=True)
        count = add_keys_and_measures(Path(scratch))
        command = [COLLINE, "ontology", scratch, "--dialect", DIALECT, "--format", "json"]
        ontology = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        if not count == len(ontology["entities"]) == sum("unsafe" not in own for own in ontology["measures"]):
            sys.exit("not every model has an entity and a safe measure")
        rounds = [
            {form: measure(COLLINE, "export", form, scratch, "--dialect", DIALECT) for form in ["json", *FORMATS]}
            for _ in range(ROUNDS)
        ]
    print("| Export | CPU s | Times json's CPU | Times its wall time | Peak MB |\n|---|--:|--:|--:|--:|")
    for form in rounds[0]:
        cpu, megabytes = median(own[form].cpu for own in rounds), median(own[form].megabytes for own in rounds)
        by_cpu = median(own[form].cpu / own["json"].cpu for own in rounds)
        by_wall = median(own[form].wall / own["json"].wall for own in rounds)
        print(f"| {form} | {cpu:.2f} | {by_cpu:.2f} | {by_wall:.2f} | {megabytes:.0f} |")


if __name__ == "__main__":
    main()
