#!/usr/bin/env python3
"""Check the shared faults of estates, the example DAG against the real Airflow, and the cost of Python with no SQL."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import peer
from benchmark import measure, median_cost

REPOSITORY = Path(__file__).parents[1]
DAY = "2031-03-01"

# Each fault's folder, its command, and the texts that its output must hold.
FAULTS = {
    "airflow-params": ("export csv --dialect bigquery --var params.raw=landing a.sql", ["m.t,a,landing.s,a"]),
    "bare-query-not-linked": (
        "downstream proj.landing.orders.amt --dialect bigquery .",
        ["may be incomplete", "may mean: proj.mart.orders"],
    ),
    "jinja-else": ("export csv --dialect bigquery --var full=true a.sql", ["m.t,a,r.s,a"]),
    "placeholders-merge": (
        "export csv --dialect spark .",
        ["${dst}@pay,v,${src}@pay,salary", "${dst}@web,v,${src}@web,clicks"],
    ),
    "python-cell-skipped": ("export csv --dialect databricks a.sql", ["audit,amt,silver,amt"]),
    "sqlmesh-models-do-not-join": ("upstream total.total --dialect duckdb", ["raw.sales.amount"]),
}


def output_of(*command: str | Path, folder: Path | None = None) -> str:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def check_faults(colline: str, faults: Path) -> None:
    if {folder.name for folder in faults.iterdir() if folder.is_dir()} != set(FAULTS):
        sys.exit(f"{faults} has other faults than those that are checked")
    for name, (command, expected) in FAULTS.items():
        found = output_of(colline, *command.split(), folder=faults / name)
        if missing := [text for text in expected if text not in found]:
            sys.exit(f"{name} lacks {missing}:\n{found}")
    print(f"{len(FAULTS)} faults give their expected results")


def check_airflow(colline: str, python_with_airflow: Path, folder: Path) -> None:
    """Every task of the example's DAG has the SQL that Airflow would send, and there is no other task."""
    example = REPOSITORY / "examples/estate"
    environment = os.environ | {
        "AIRFLOW_HOME": str(folder),
        "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "False",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    results = folder / "rendered.json"
    script = REPOSITORY / "checks/oracles/airflow_render.py"
    subprocess.run(
        [python_with_airflow, script, example / "dags/tickets.py", DAY, results], env=environment, check=True
    )
    expected: dict[str, str] = json.loads(results.read_text())

    jobs = peer.export(colline, example)["jobs"]
    if len([job for job in jobs if job["file"].startswith("dags/")]) != len(expected):
        sys.exit(f"Airflow has the tasks {sorted(expected)}, and colline the jobs {[job['name'] for job in jobs]}")
    for task, sql in expected.items():
        found = output_of(colline, "render", task, example, "--var", f"ds={DAY}")
        if found.strip() != sql.strip():
            sys.exit(f"Airflow renders {task} as\n{sql}\nand colline as\n{found}")
    print(f"{len(expected)} tasks have the SQL that Airflow renders")


def check_cost_of_python(colline: str, folder: Path, count: int, rounds: int) -> None:
    """The files are copies of the standard library's modules that hold no SQL."""
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    modules = [
        module for module in modules if not any(word in module.read_text().lower() for word in ["sql", "execute"])
    ]
    project = folder / "project"
    shutil.copytree(REPOSITORY / "examples/shop", project)
    command = colline, "export", "json", project
    alone = median_cost([measure(*command) for _ in range(rounds)])
    document = output_of(*command)

    for number in range(count):
        copy = project / "code" / f"package_{number // len(modules)}" / modules[number % len(modules)].name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(modules[number % len(modules)], copy)
    if output_of(*command) != document:
        sys.exit("Python files with no SQL change the document")
    with_python = median_cost([measure(*command) for _ in range(rounds)])
    compiling = measure(sys.executable, "-m", "compileall", "-q", project / "code")
    added = with_python.cpu - alone.cpu
    print(
        f"{count} Python files with no SQL add {added:.2f} s of CPU, and compileall takes {compiling.cpu:.1f} s:"
        f" {added / compiling.cpu:.3f} of it"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("colline", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("shared", type=Path)
    parser.add_argument("airflow", type=Path, help="a Python that has checks/oracles/requirements.txt")
    parser.add_argument("--python-files", type=int, default=300)
    options = parser.parse_args()
    check_faults(options.colline, options.shared / "faults/estates")
    with tempfile.TemporaryDirectory() as folder:
        check_airflow(options.colline, options.airflow, Path(folder))
        check_cost_of_python(options.colline, Path(folder), options.python_files, rounds=3)


if __name__ == "__main__":
    main()
