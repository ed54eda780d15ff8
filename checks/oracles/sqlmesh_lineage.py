"""Write the edges of a project's SQL models, as SQLMesh gives them: sqlmesh_lineage.py PROJECT RESULTS"""

import json
import sys
from pathlib import Path

from sqlmesh import Context  # type: ignore[import-not-found]
from sqlmesh.core.config import Config  # type: ignore[import-not-found]
from sqlmesh.core.lineage import column_dependencies  # type: ignore[import-not-found]


def main() -> None:
    project, results = sys.argv[1:]
    # The example's own configuration needs the drivers of warehouses.
    config = Config(
        default_connection={"type": "duckdb"},
        model_defaults={"dialect": "duckdb"},
        disable_anonymized_analytics=True,
    )
    context = Context(paths=project, config=config)
    edges: dict[str, list[list[str]]] = {}
    for model in context.models.values():
        if not model.is_sql:
            continue
        edges[model.fqn] = []
        for column in model.columns_to_types or {}:
            for source, source_columns in column_dependencies(context, model.fqn, column).items():
                edges[model.fqn] += [[source, source_column, column] for source_column in source_columns]
    Path(results).write_text(json.dumps(edges))


if __name__ == "__main__":
    main()
