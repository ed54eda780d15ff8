"""PySpark: its reads, its writes and its SQL. Spark has analysed each plan already, so we only ask for that."""

from __future__ import annotations

import json
import re
import sys

from ..spool import at_start
from . import notes
from .calls import follow
from .operands import leave_all, operand
from .spark_plan import Node, Reader, Relation, items_of, tree
from .states import all_read, attach, kinds, labels_of, state_of, untraced
from .values import NO_ATOMS, NO_ROWS, POSITION, Frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..files import Fields

# Past this many, the leaves of plans are forgotten.
MAX_LEAVES = 10_000

_CHANGES_DATA = re.compile("Insert|Merge|Update|Delete|Load|AsSelect|AppendData|Overwrite|SaveInto|Replace|Call")
_IS_COMMAND = re.compile("Command$|^(Show|Create|Drop|Set|Describe|Cache|Uncache|Alter|Noop|Refresh|Truncate|Comment)")

# The state of each leaf of a plan, by the id of its first column.
_leaves: dict[int, Frame] = {}
at_start.append(_leaves.clear)


def _location(address: str) -> str:
    """Hadoop writes a local file as `file:/path`."""
    return re.sub(r"^file:/+", "/", address)


def _fields(columns: list[Node]) -> Fields:
    kinds_of = (column.fields["dataType"] for column in columns)
    return tuple(
        (column.fields["name"], kind if isinstance(kind, str) else kind["type"])
        for column, kind in zip(columns, kinds_of)
    )


def _locations(leaf: Any) -> list[str]:
    """Where a leaf's files are. One that reads no files has none."""
    name = leaf.nodeName()
    try:
        if name == "LogicalRelation":
            return [path.toString() for path in items_of(leaf.relation().location().rootPaths().toList())]
        if name == "HiveTableRelation":
            return [leaf.tableMeta().location().toString()]
        if name == "DataSourceV2Relation":
            return [path.toString() for path in items_of(leaf.table().fileIndex().rootPaths().toList())]
    except sys.modules["py4j.protocol"].Py4JError:
        pass
    return []


def _read(plan: Any) -> Relation:
    in_java: dict[int, Any] = {}

    def scan(node: Node, columns: list[Node]) -> Frame:
        if not columns:
            return Frame((), NO_ROWS)
        if columns[0].id in _leaves:
            return _leaves[columns[0].id]
        if not in_java:
            for part in (plan, *items_of(plan.subqueriesAll())):
                leaves = [leaf for leaf in items_of(part.collectLeaves()) if leaf.output().size()]
                in_java.update((leaf.output().apply(0).exprId().id(), leaf) for leaf in leaves)
        locations = _locations(in_java[columns[0].id]) if columns[0].id in in_java else []
        state = notes.read([_location(address) for address in locations], _fields(columns))
        if state is None:
            is_local = node.name in ("LocalRelation", "LogicalRDD", "ExternalRDD")
            detail = "it reads no files, so its source is not known"
            value = untraced(all_read() if is_local else NO_ATOMS, f"Spark's {node.name}", detail)
            return Frame((value,) * len(columns), NO_ROWS).filtered(value)
        return _remember(columns, state)

    def projections(node: Node) -> list[list[Node]]:
        ids = [column.id for column in node.trees("output")]
        pending = [plan, *items_of(plan.subqueriesAll())]
        while pending:
            part = pending.pop()
            if part.nodeName() == "Expand" and [column.exprId().id() for column in items_of(part.output())] == ids:
                return [
                    [tree(json.loads(cell.toJSON())) for cell in items_of(row)] for row in items_of(part.projections())
                ]
            pending += items_of(part.children())
        return []

    return Reader(scan, projections).relation(tree(json.loads(plan.toJSON())))


def _remember(columns: list[Node], state: Frame) -> Frame:
    if len(_leaves) >= MAX_LEAVES:
        _leaves.clear()
    _leaves[columns[0].id] = state
    return state


def _plan_of(frame: Any) -> Any:
    return frame._jdf.queryExecution().analyzed()


def _reported(title: str, observe: Any) -> Any:
    """A plan that cannot be read may have read or written anything."""

    def rule(result: Any, /, *arguments: Any, **keywords: Any) -> None:
        try:
            observe(result, *arguments, **keywords)
        except Exception as error:  # noqa: BLE001
            notes.note_gap(title, f"its plan could not be read ({type(error).__name__})")

    return rule


def _loaded(result: Any, /, *_: Any, **__: Any) -> None:
    _read(_plan_of(result))


def _write(plan: Any, address: str | None, names: list[str] | None = None) -> None:
    relation = _read(plan)
    if address is None:
        notes.note_gap("a write of Spark's", "it is not to files, so where it goes is not known")
        return
    types = [field["type"] for field in json.loads(plan.schema().json())["fields"]]
    fields = tuple(
        (name, kind if isinstance(kind, str) else kind["type"]) for name, kind in zip(names or relation.names, types)
    )
    location = _location(address)
    if not notes.write(location, fields, relation.state):
        notes.note_gap("a write of Spark's", "its files are not on this machine, and their address is not known")


def _saved(_result: Any, writer: Any, path: Any = None, *_: Any, **options: Any) -> None:
    if path is None:
        path = options.get("path") or writer.__dict__.get("_colline_path")
    if path is not None and "://" not in str(path):
        # A path with no scheme is on the cluster's default file system.
        session = writer._spark._jsparkSession
        named = writer._spark._jvm.org.apache.hadoop.fs.Path(str(path))
        path = named.getFileSystem(session.sessionState().newHadoopConf()).makeQualified(named).toString()
    _write(_plan_of(writer._df), path)


def _option_set(_result: Any, writer: Any, key: str = "", value: Any = None, **options: Any) -> None:
    path = value if key.lower() == "path" else options.get("path")
    if path is not None:
        writer.__dict__["_colline_path"] = str(path)


def _table(spark: Any, name: str) -> tuple[str, list[str]]:
    """The address and the columns of a table in the session's catalog."""
    state = spark._jsparkSession.sessionState()
    in_catalog = re.sub(r"^`?spark_catalog`?\.", "", name)
    metadata = state.catalog().getTableMetadata(state.sqlParser().parseTableIdentifier(in_catalog))
    return metadata.location().toString(), list(metadata.schema().fieldNames())


def _saved_as_table(_result: Any, writer: Any, name: str, *_: Any, **__: Any) -> None:
    _write(_plan_of(writer._df), _table(writer._spark, name)[0])


def _inserted(_result: Any, writer: Any, tableName: str, *_: Any, **__: Any) -> None:
    """`insertInto` goes by position."""
    _write(_plan_of(writer._df), *_table(writer._spark, tableName))


def _second_writer_made(_result: Any, writer: Any, _frame: Any, table: str) -> None:
    writer.__dict__["_colline_table"] = table


def _saved_by_second_writer(result: Any, writer: Any, /, *_: Any, **__: Any) -> None:
    _saved_as_table(result, writer, writer.__dict__["_colline_table"])


def _elsewhere(_result: Any, writer: Any, /, *_: Any, **__: Any) -> None:
    _write(_plan_of(writer._df), None)


def _executed(result: Any, spark: Any, /, *_: Any, **__: Any) -> None:
    plan = _plan_of(result)
    name = plan.nodeName()
    if name == "WithCTE" and _CHANGES_DATA.search(plan.plan().nodeName()):
        name = f"{plan.plan().nodeName()} under WITH"
    if name in ("InsertIntoHadoopFsRelationCommand", "InsertIntoHiveTable") or name.endswith("TableAsSelectCommand"):
        if name == "InsertIntoHadoopFsRelationCommand":
            address = plan.outputPath().toString()
        else:
            table = plan.tableDesc() if name.startswith("CreateHive") else plan.table()
            address = _table(spark, table.identifier().quotedString())[0]
        _write(plan.query(), address, list(items_of(plan.outputColumnNames().toList())))
    elif name == "InsertIntoDataSourceDirCommand":
        _write(plan.query(), plan.storage().locationUri().get().toString())
    elif _CHANGES_DATA.search(name):
        notes.note_gap(f"Spark's {name}", "what it reads and writes is not known")
    elif not _IS_COMMAND.search(name):
        _read(plan)


def _made(result: Any, _spark: Any, data: Any, /, *_: Any, **__: Any) -> None:
    """`createDataFrame`."""
    node = tree(json.loads(_plan_of(result).toJSON()))
    while node.children:
        node = node.children[0]
    columns = node.trees("output")
    if kinds[type(data)] and len(labels_of(data)) == len(columns):
        state = state_of(data)
        _remember(columns, Frame(state.values, state.rows))
    elif isinstance(data, (list, tuple)):
        value = operand(data, True)
        if len(columns) > 1 and value.atoms:
            value = untraced(value.atoms, "a data frame", "it is made from values that we cannot tell apart")
        _remember(columns, Frame((value,) * len(columns), NO_ROWS))


def _converted(result: Any, frame: Any, /, *_: Any, **__: Any) -> None:
    state = _read(_plan_of(frame)).state
    attach(result, state.with_index([POSITION] if hasattr(result, "index") else []))


def _collected(_result: Any, frame: Any, /, *_: Any, **__: Any) -> None:
    leave_all([_read(_plan_of(frame)).state])


def _not_seen(title: str) -> Any:
    return lambda *_, **__: notes.note_gap(title, "its reads and writes are not seen")


def patch(module: Any) -> None:
    rules = [
        (module.DataFrameReader, "load csv parquet json orc text xml table jdbc", _loaded),
        (module.SparkSession, "table", _loaded),
        (module.SparkSession, "sql", _executed),
        (module.SparkSession, "createDataFrame", _made),
        (module.DataFrameWriter, "save csv parquet json orc text xml", _saved),
        (module.DataFrameWriter, "saveAsTable", _saved_as_table),
        (module.DataFrameWriter, "insertInto", _inserted),
        (module.DataFrameWriter, "jdbc", _elsewhere),
        (module.DataFrameWriter, "option options", _option_set),
        (module.DataFrameWriterV2, "__init__", _second_writer_made),
        (
            module.DataFrameWriterV2,
            "create replace createOrReplace append overwrite overwritePartitions",
            _saved_by_second_writer,
        ),
    ]
    for owner, names, observe in rules:
        for name in names.split():
            follow(owner, name, _reported(f"{owner.__name__}.{name}", observe))
    follow(sys.modules["pyspark.sql.streaming"].DataStreamWriter, "start toTable", _not_seen("a stream of Spark's"))
    # Since Spark 4, this class is only the base of the real one.
    if module.DataFrame.__new__ is object.__new__:
        patch_frames(module)


def patch_frames(module: Any) -> None:
    for names, observe in (
        ("toPandas toArrow", _converted),
        ("collect tail toLocalIterator approxQuantile corr cov", _collected),
    ):
        for name in names.split():
            follow(module.DataFrame, name, _reported(f"DataFrame.{name}", observe))
    follow(module.DataFrame, "foreach foreachPartition", _not_seen("a function that Spark runs on each row"))


def patch_rdds(pyspark: Any) -> None:
    if hasattr(pyspark, "SparkContext"):
        follow(pyspark.SparkContext, "textFile wholeTextFiles binaryFiles sequenceFile pickleFile", _not_seen("an RDD"))
        follow(pyspark.RDD, "saveAsTextFile saveAsPickleFile saveAsSequenceFile", _not_seen("an RDD"))


def patch_connect(module: Any) -> None:
    follow(module.SparkSession, "__init__", _not_seen("Spark Connect"))
