"""Column-level data lineage from SQL, dbt projects and running Python jobs.

>>> import colline
>>> lineage = colline.analyze_sql("create table b as select x + 1 as y from a")
>>> [(found.table, found.column) for found in lineage.upstream("b.y").columns]
[('a', 'x')]
"""

from ._answers import (
    Affected,
    AffectedModel,
    Answer,
    Audit,
    DataTest,
    Edits,
    Explanation,
    Exposure,
    Formula,
    Impact,
    Place,
    Step,
    Subject,
    Untagged,
    Unused,
    UnusedColumn,
    Usage,
    Used,
)
from ._lineage import Lineage, affected, analyze, analyze_sql, diff, init, load
from ._model import Change, Diagnostic, Edge, FieldEdge, Node, Reach, Reached, RowEdge
from ._program import CollineError
from ._track import track

__all__ = [
    "Affected",
    "AffectedModel",
    "Answer",
    "Audit",
    "Change",
    "CollineError",
    "DataTest",
    "Diagnostic",
    "Edge",
    "Edits",
    "Explanation",
    "Exposure",
    "FieldEdge",
    "Formula",
    "Impact",
    "Lineage",
    "Node",
    "Place",
    "Reach",
    "Reached",
    "RowEdge",
    "Step",
    "Subject",
    "Untagged",
    "Unused",
    "UnusedColumn",
    "Usage",
    "Used",
    "affected",
    "analyze",
    "analyze_sql",
    "diff",
    "init",
    "load",
    "track",
]
