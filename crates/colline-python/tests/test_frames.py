"""Columns through data frames. checks/frames has the oracle, which covers the operations one by one."""

import re
import shutil
import sqlite3
import subprocess
import sys
import urllib.request

import colline
import pytest
from conftest import REPOSITORY

ORDERS = "id,cust,amount,ssn\n1,7,10.5,hunter2\n2,7,3.25,y\n3,8,4.0,z\n"


@pytest.fixture
def jobs(jobs):
    jobs.write(ORDERS, "orders.csv")
    jobs.write("cust,region\n7,north\n8,south\n", "people.csv")
    return jobs


def run_here(jobs, source):
    """Tracks a job in this process, which has imported the libraries already."""
    jobs.write(source)
    with colline.track("job", events="events.jsonl"):
        path = str(jobs.folder / "job.py")
        exec(compile((jobs.folder / "job.py").read_text(), path, "exec"), {"__file__": path, "__name__": "__main__"})


def sources(jobs, name):
    found = jobs.lineage().upstream(name)
    return found.complete, sorted((own.column, own.via, own.certainty) for own in found.columns)


def test_a_column_is_followed_through_pandas_duckdb_and_polars(jobs):
    for name in "margins.py", "sales.csv":
        shutil.copy(REPOSITORY / "examples/python" / name, name)
    jobs.run((jobs.folder / "margins.py").read_text())
    assert jobs.errors() == []
    assert (
        jobs.formulas("margins.parquet")["margin"] == "ROUND(SUM((sales.price - sales.cost) * sales.quantity) / 100, 2)"
    )
    (step,) = jobs.lineage().explain("margins.parquet.margin").steps
    assert len(step.filters) == len(step.grouping) == 1 and step.filters[0].endswith("status <> '?'")


def test_a_server_keeps_a_runs_formulas_certainty_and_diagnostics(jobs, backend):
    run_here(
        jobs,
        """
        import pandas as pd
        orders = pd.read_csv("orders.csv").query("id > 1")
        orders.assign(n=orders.amount * 2, guess=orders.apply(len, axis=1)).to_csv("out.csv")
        """,
    )
    for line in (jobs.folder / "events.jsonl").read_bytes().splitlines():
        request = urllib.request.Request(f"{backend}/api/v1/lineage", line, {"Content-Type": "application/json"})
        urllib.request.urlopen(request).close()
    served, read = colline.analyze(backend), jobs.lineage()
    assert served.edges == read.edges and served.diagnostics == read.diagnostics != []
    assert served.explain("out.csv.n").steps[0].filters == ["WHERE orders.csv.id > 1"]


def test_frames_have_the_edges_and_roles_of_the_same_sql(jobs):
    run_here(
        jobs,
        """
        import duckdb, pandas as pd, polars as pl
        duckdb.sql('''copy (select region, sum(case when id > 1 then amount end) as total, count(ssn) as n
            from 'orders.csv' left join 'people.csv' using (cust) where amount > 0 group by region) to 'sql.csv' ''')
        both = pd.read_csv("orders.csv").merge(pd.read_csv("people.csv"), how="left").query("amount > 0")
        both = both.assign(later=both.amount.where(both.id > 1))
        both.groupby("region").agg(total=("later", "sum"), n=("ssn", "count")).to_csv("pandas.csv")
        lazy = pl.scan_csv("orders.csv").join(pl.scan_csv("people.csv"), "cust", "left").filter(pl.col("amount") > 0)
        total = pl.when(pl.col("id") > 1).then("amount").sum()
        lazy.group_by("region").agg(total=total, n=pl.count("ssn")).sink_csv("polars.csv")
        """,
    )
    document = jobs.lineage().document

    def edges(name):
        keys = "source", "source_column", "target_column", "transformation", "certainty", "kinds"
        found = [edge for edge in document["edges"] + document["row_edges"] if edge["target"].endswith(name)]
        return [[edge.get(key) for key in keys] for edge in found]

    assert len(edges("sql.csv")) == 8 and edges("sql.csv") == edges("pandas.csv") == edges("polars.csv")
    assert jobs.formulas("sql.csv") == jobs.formulas("pandas.csv") == jobs.formulas("polars.csv")


def test_what_is_not_followed_is_ambiguous_and_has_its_line(jobs):
    run_here(
        jobs,
        """\
        import numpy as np, pandas as pd
        orders = pd.read_csv("orders.csv")
        print(orders.ssn.tolist(), len(orders))
        orders[["id", "amount"]].apply(lambda row: row.id + 1, axis=1).rename("n").to_csv("applied.csv", index=False)
        doubled = orders.amount.to_numpy() * 2
        pd.DataFrame({"n": np.sqrt(doubled), "id": orders.id}).to_csv("numpy.csv", index=False)
        rate = float("0.2")
        (orders.amount * rate).to_csv("exact.csv", index=False)
        """,
    )
    assert [error.split(": ")[0] for error in jobs.errors()] == ["job.py:4", "job.py:6"]
    assert sources(jobs, "applied.csv.n") == (False, [("amount", "values", "ambiguous"), ("id", "values", "ambiguous")])
    assert sources(jobs, "numpy.csv.n") == (False, [("amount", "values", "ambiguous")])
    assert sources(jobs, "exact.csv.amount") == (True, [("amount", "values", "exact")])
    (diagnostic,) = jobs.lineage().upstream("applied.csv.n").diagnostics
    assert (diagnostic.code, diagnostic.file, diagnostic.line) == ("unknown-operation", "job.py", 4)
    assert not jobs.lineage().impact("orders.csv.ssn").complete


def test_data_that_comes_back_from_python_is_never_taken_for_a_constant(jobs):
    run_here(
        jobs,
        """
        import json, pickle, pandas as pd, polars as pl
        orders = pd.read_csv("orders.csv")
        def scaled(frame, factor):
            return (frame.amount * factor).rename("n")
        scaled(orders, int(orders.id.max()) + 1).to_csv("argument.csv", index=False)
        found = []
        for row in orders.itertuples():
            found.append({"n": row.cust})
        pd.DataFrame(found).to_csv("records.csv", index=False)
        orders.query(f"amount > {orders.cust.min()}").id.rename("n").to_csv("text.csv", index=False)
        pickle.loads(pickle.dumps(orders)).id.rename("n").to_csv("pickled.csv", index=False)
        frame = pl.read_csv("orders.csv")
        frame.select(n=pl.col("amount") * frame["id"].max()).write_csv("small.csv")
        frame.select(n=pl.col("amount") * 3).write_csv("literal.csv")
        flagged = orders[["id"]].copy()
        for label, row in orders.iterrows():
            if row.cust < 8:
                continue
            flagged.loc[label, "n"] = 1
        flagged.to_csv("branch.csv", index=False)
        pd.DataFrame(json.loads('[{"n": 1}]')).to_csv("loaded.csv", index=False)
        """,
    )
    assert ("id", "values", "ambiguous") in sources(jobs, "argument.csv.n")[1]
    assert ("cust", "values", "ambiguous") in sources(jobs, "records.csv.n")[1]
    assert ("cust", "rows", "ambiguous") in sources(jobs, "text.csv.n")[1]
    assert ("id", "values", "ambiguous") in sources(jobs, "pickled.csv.n")[1]
    assert sources(jobs, "branch.csv.n") == (False, [("cust", "values", "ambiguous")])
    assert jobs.formulas("small.csv") == {"n": "orders.amount * MAX(orders.id)"}
    assert jobs.formulas("literal.csv") == {"n": "orders.amount * 3"}
    assert not sources(jobs, "loaded.csv.n")[0]


def test_no_value_or_string_is_recorded(jobs):
    run_here(
        jobs,
        """
        import duckdb, os, pandas as pd, polars as pl
        orders = pd.read_csv("orders.csv")
        secret = orders.ssn[0]
        orders["a"] = orders.ssn.replace("hunter2", secret).astype(pd.CategoricalDtype(["hunter2", "y", "z"]))
        orders["b"] = orders.amount - float(orders.amount.min()) + orders.amount.max()
        orders.query(f"ssn != 'hunter2' and amount < {orders.amount.max()}").to_csv("pandas.csv")
        pl.read_csv("orders.csv").select(pl.col("ssn").str.replace("hunter2", "x")).write_csv("polars.csv")
        open("spool.txt", "w").write(open(os.environ["PYTHONPATH"].split(os.pathsep)[0] + "/spool").read())
        duckdb.sql("create table kinds as select a from orders")
        pl.read_csv("orders.csv").select(pl.col("ssn").cast(pl.Enum(["hunter2", "y", "z"]))).write_parquet("e.parquet")
        duckdb.sql("select ssn || 'hunter2' as joined from orders").df().to_csv("duck.csv")
        """,
    )
    assert jobs.formulas("duck.csv") == {"joined": "orders.ssn || '?'"}
    for text in str([event["outputs"] for event in jobs.events()[1:]]), (jobs.folder / "spool.txt").read_text():
        assert "MAX(" in text and not re.search(r"hunter2|10\.5|3\.25", text)


def test_frames_cross_databases_and_arrow(jobs):
    connection = sqlite3.connect("w.db")
    connection.executescript("create table pay (id int, amt int, fee int); insert into pay values (1, 2, 3)")
    connection.close()
    run_here(
        jobs,
        """
        import duckdb, sqlite3, sqlalchemy, pandas as pd, polars as pl, pyarrow as pa, pyarrow.parquet as pq
        connection = sqlite3.connect("w.db")
        pay = pd.read_sql("select id, amt - fee as net from pay where fee > 0;", connection, index_col="id")
        (pay * 2).to_sql("doubled", connection)
        for chunk in pd.read_sql_table("pay", sqlalchemy.create_engine("sqlite:///w.db"), chunksize=1):
            chunk[["fee"]].to_csv("chunks.csv", index=False)
        table = pa.Table.from_pandas(pay).rename_columns(["value", "key"])
        pq.write_table(pl.from_arrow(table).select(pl.col("value") + 1).to_arrow(), "arrow.parquet")
        duck = duckdb.connect()
        duck.register("given", pl.from_pandas(pay))
        duck.execute("create temp table kept as select net * 3 as tripled from given")
        duck.execute("select * from kept").df().pipe(pl.from_pandas).to_pandas().to_csv("temporary.csv", index=False)
        relation = duck.from_df(pd.read_csv("orders.csv")).filter("id > 1").aggregate("cust, sum(amount) as total")
        relation.join(duck.read_csv("people.csv"), "cust").project("region, total").to_parquet("relations.parquet")
        """,
    )
    assert jobs.errors() == []
    formulas = {name: str(jobs.formulas(name)) for name in ("doubled", "chunks.csv", "arrow.parquet", "temporary.csv")}
    assert {name: re.sub(r"[\w./:-]*main\.", "", text) for name, text in formulas.items()} == {
        "doubled": "{'id': 'pay.id', 'net': '(pay.amt - pay.fee) * 2'}",
        "chunks.csv": "{'fee': 'pay.fee'}",
        "arrow.parquet": "{'value': '(pay.amt - pay.fee) + 1'}",
        "temporary.csv": "{'tripled': '(pay.amt - pay.fee) * 3'}",
    }
    assert jobs.formulas("relations.parquet") == {"region": "people.region", "total": "SUM(orders.amount)"}
    assert ("id", "rows", "exact") in sources(jobs, "relations.parquet.total")[1]


def test_a_files_real_columns_settle_which_file_has_a_name(jobs):
    run_here(
        jobs,
        """
        import duckdb
        duckdb.sql("COPY (SELECT region, sum(amount) AS total FROM 'orders.csv' JOIN 'people.csv' USING (cust) "
                   "GROUP BY 1) TO 'out.parquet'")
        duckdb.sql("copy (select p.*, 'orders.csv' as origin from read_csv('people.csv') p, 'orders.csv' "
                   "where orders.id = 1) to 'all.csv'")
        """,
    )
    assert jobs.columns() == [
        "all.csv.cust <- people.csv.cust",
        "all.csv.region <- people.csv.region",
        "out.parquet.region <- people.csv.region",
        "out.parquet.total <- orders.csv.amount",
    ]


def test_columns_follow_scratch_files_renames_and_addresses(jobs, site):
    run_here(
        jobs,
        f"""
        import os, pandas as pd
        orders = pd.read_csv("orders.csv", names=["a", "b", "c", "d"], header=0)
        (orders[["c"]] * 2).to_parquet("scratch.parquet")
        pd.read_parquet("scratch.parquet").to_csv("through.csv", index=False)
        os.remove("scratch.parquet")
        for name in "a", "b":
            orders[name].to_csv("part.tmp", index=False, header=["n"])
            os.replace("part.tmp", name + ".csv")
        pd.read_csv("{site}/table?key=hunter2").b.to_csv("fetched.csv", index=False)
        orders[["a", "c"]].max().to_frame().T.to_parquet("most.parquet", index=False)
        pd.read_parquet("most.parquet", columns=["a"], filters=[("c", ">", 0)]).to_csv("filtered.csv", index=False)
        for chunk in pd.read_csv("people.csv", chunksize=1, index_col="cust"):
            chunk.to_csv("chunks.csv", mode="a")
        """,
    )
    assert jobs.columns() == [
        "a.csv.n <- orders.csv.id",
        "b.csv.n <- orders.csv.cust",
        "chunks.csv.cust <- people.csv.cust",
        "chunks.csv.region <- people.csv.region",
        "fetched.csv.b <- /table.b",
        "filtered.csv.a <- most.parquet.a",
        "most.parquet.a <- orders.csv.id",
        "most.parquet.c <- orders.csv.amount",
        "through.csv.c <- orders.csv.amount",
    ]
    assert ("c", "rows", "exact") in sources(jobs, "filtered.csv.a")[1]


def test_a_long_loop_has_flat_memory_and_keeps_no_frame_alive(jobs):
    run_here(
        jobs,
        """
        import gc, weakref, pandas as pd, polars as pl
        from colline._tracker.frames.values import Value
        orders = pd.read_csv("orders.csv")
        for number in range(1_500):
            orders["amount"] = orders["amount"] + orders["id"] * number
            orders = orders[orders.cust > 0]
        assert sum(isinstance(thing, Value) for thing in gc.get_objects()) < 3_000
        orders.to_csv("out.csv", index=False)
        frame = pl.from_pandas(orders)
        groups = orders.groupby("cust").amount.sum(), frame.group_by("cust").agg(pl.sum("id")), orders.amount.to_numpy()
        alive = [weakref.ref(thing) for thing in (orders, frame, *groups)]
        del orders, frame, groups
        gc.collect()
        assert [reference() for reference in alive] == [None] * 5
        """,
    )
    exact = [("amount", "values", "exact"), ("cust", "rows", "exact"), ("id", "values", "exact")]
    assert sources(jobs, "out.csv.amount") == (True, exact)


def test_a_job_prints_warns_and_fails_as_it_would_alone(jobs):
    jobs.write("""
        import pandas as pd
        def main():
            least = 4
            orders = pd.read_csv("orders.csv")
            print(orders.query("amount > @least").eval("id + @least"), orders.describe(), orders.groupby("cust").size())
            orders[orders.id > 1][orders.amount > 3]
            orders["amount"][0] = 1
            orders[["id", "cust"]]["id"] = orders.cust
            orders[["id"]].loc[0, "id"] = 1
            orders["amount"].fillna(0, inplace=True)
            orders["amount"].update(orders.id)
            orders.fillna(0, inplace=True)
            orders.assign(wrong=lambda frame: frame.loc[:, "missing"])
        main()
    """)
    alone, tracked = (
        subprocess.run(command, capture_output=True, text=True)
        for command in ([sys.executable, "job.py"], jobs.command())
    )
    assert "UserWarning" in alone.stderr and "KeyError" in alone.stderr
    assert (tracked.returncode, tracked.stdout, tracked.stderr) == (alone.returncode, alone.stdout, alone.stderr)


def test_every_methods_name_is_sql(jobs):
    """A method that has no rule of its own is written as a call, and its name could be a keyword."""
    import pandas
    import polars
    from colline._tracker.frames.functions import function
    from colline._tracker.frames.values import Value

    names = {
        name for owner in (pandas.Series, polars.Expr, polars.Series, polars) for name in dir(owner) if name.islower()
    }
    names = sorted(name for name in names if name[0] != "_")
    calls = [function(name, Value("a"), Value("b")).text.format("a", "b") for name in names]
    lineage = colline.analyze_sql(
        ";".join(f"create table t{at} as select {call} as v from s" for at, call in enumerate(calls))
    )
    assert lineage.diagnostics == []
    assert len(lineage.edges) == 2 * len(calls), {
        calls[int(node.id[1:])]
        for node in lineage.nodes
        if node.id != "s" and sum(edge.target == node.id for edge in lineage.edges) != 2
    }


def test_a_sort_decides_the_rows_of_a_limit_after_a_join(jobs):
    run_here(
        jobs,
        """
        import polars as pl
        orders = pl.read_csv("orders.csv").sort("amount")
        orders.join(pl.read_csv("people.csv"), on="cust", maintain_order="left").head(2).write_csv("out.csv")
        pl.concat([orders, orders]).select(pl.col("id").cum_sum()).write_csv("running.csv")
        """,
    )
    kinds = {edge.source_column: edge.kinds for edge in jobs.lineage().row_edges if "out.csv" in edge.target}
    assert kinds == {"amount": ["filter", "sort"], "cust": ["join"]}
    assert "ORDER BY orders.amount" in jobs.formulas("running.csv")["id"]
