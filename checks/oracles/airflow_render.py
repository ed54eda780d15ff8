"""Write the SQL of each task of a DAG file, as Airflow renders it for a day: airflow_render.py FILE DAY RESULTS"""

import json
import runpy
import sys
from datetime import UTC, datetime
from pathlib import Path

from airflow.sdk.definitions._internal.contextmanager import DagContext  # type: ignore[import-not-found]
from airflow.sdk.execution_time import macros  # type: ignore[import-not-found]


def main() -> None:
    file, day, results = sys.argv[1:]
    # Airflow collects the DAGs of the module that has this name.
    DagContext.current_autoregister_module_name = __name__
    runpy.run_path(file)
    rendered = {}
    for dag, _ in DagContext.autoregistered_dags:
        for task in dag.tasks:
            context = {
                "ds": day,
                "logical_date": datetime.fromisoformat(day).replace(tzinfo=UTC),
                "macros": macros,
                "params": task.params.dump(),
            }
            task.render_template_fields(context)
            rendered[f"{dag.dag_id}.{task.task_id}"] = task.sql
    Path(results).write_text(json.dumps(rendered))


if __name__ == "__main__":
    main()
