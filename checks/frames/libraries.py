"""How the oracle stores, reads and compares the frames of each library."""

from __future__ import annotations

import importlib
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pipelines import TABLES, Data

# Each column's values, as text.
Result = dict[str, list[str]]
Reader = Callable[[str], Any]


def _text(value: Any) -> str:
    """A sum depends on the order of its terms in its last digits."""
    if isinstance(value, float):
        return "None" if math.isnan(value) else f"{value + 0.0:.7g}" if abs(value) > 1e-7 else "0"
    return str(value)


class Library:
    name = ""
    # Whether the order of its rows means anything.
    has_order = True
    errors: tuple[type[BaseException], ...] = (Exception,)

    def __init__(self) -> None:
        self.module = importlib.import_module(self.name)
        self.version: str = self.module.__version__
        self._frames: dict[Path, Any] = {}

    def store(self, data: Data, folder: Path) -> None:
        folder.mkdir()
        for table, columns in data.items():
            rows = [",".join("" if value is None else str(value) for value in row) for row in zip(*columns.values())]
            (folder / f"{table}.csv").write_text("\n".join([",".join(columns), *rows]) + "\n")

    def reader(self, folder: Path) -> Reader:
        """It reads each file once, and gives copies."""

        def read(table: str) -> Any:
            if folder / table not in self._frames:
                self._frames[folder / table] = self.tracked_reader(folder)(table)
            return self.copy(self._frames[folder / table])

        return read

    def tracked_reader(self, folder: Path) -> Reader:
        raise NotImplementedError

    def copy(self, frame: Any) -> Any:
        return frame

    def result(self, frame: Any) -> Result:
        raise NotImplementedError

    def write(self, frame: Any, path: str) -> None:
        raise NotImplementedError

    def close(self) -> None:
        pass


class Pandas(Library):
    name = "pandas"

    def tracked_reader(self, folder: Path) -> Reader:
        def read(table: str) -> Any:
            times = [column for column, kind in TABLES[table].items() if kind == "time"]
            return self.module.read_csv(folder / f"{table}.csv", parse_dates=times)

        return read

    def copy(self, frame: Any) -> Any:
        return frame.copy()

    def result(self, frame: Any) -> Result:
        return {name: [_text(value) for value in values.tolist()] for name, values in frame.items()}

    def write(self, frame: Any, path: str) -> None:
        frame.to_csv(path, index=False)


class Polars(Library):
    name = "polars"
    # A panic of polars is no Exception.
    errors = (BaseException,)

    def __init__(self) -> None:
        os.environ["POLARS_MAX_THREADS"] = "1"
        super().__init__()

    def tracked_reader(self, folder: Path) -> Reader:
        return lambda table: self.module.read_csv(folder / f"{table}.csv", try_parse_dates=True)

    def result(self, frame: Any) -> Result:
        return {name: [_text(value) for value in values] for name, values in frame.to_dict(as_series=False).items()}

    def write(self, frame: Any, path: str) -> None:
        frame.write_parquet(path)


class Spark(Library):
    name = "pyspark"
    # A window or a join leaves the rows in whatever order its plan has put them.
    has_order = False

    def __init__(self) -> None:
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        super().__init__()
        builder = importlib.import_module("pyspark.sql").SparkSession.builder.master("local[1]")
        settings = {
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.adaptive.enabled": "false",
            "spark.sql.ansi.enabled": "false",
            # Compiling code costs far more than running it on so few rows.
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        }
        self.session = builder.config(map=settings).getOrCreate()
        self.session.sparkContext.setLogLevel("OFF")

    def tracked_reader(self, folder: Path) -> Reader:
        types = {"number": "double", "key": "string", "text": "string", "time": "timestamp"}

        def read(table: str) -> Any:
            schema = ", ".join(f"{column} {types[kind]}" for column, kind in TABLES[table].items())
            return self.session.read.csv(str(folder / f"{table}.csv"), schema, header=True)

        return read

    def result(self, frame: Any) -> Result:
        rows = frame.collect()
        return {name: [_text(row[at]) for row in rows] for at, name in enumerate(frame.columns)}

    def write(self, frame: Any, path: str) -> None:
        frame.write.parquet(path)

    def close(self) -> None:
        self.session.stop()


LIBRARIES: dict[str, type[Library]] = {"pandas": Pandas, "polars": Polars, "pyspark": Spark}
