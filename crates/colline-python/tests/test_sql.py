import os
import subprocess
import uuid

import pytest

TABLES = """create table orders (id int, customer int, price int, qty int); create table customers (id int, name text);
    insert into orders values (1, 1, 2, 3); insert into customers values (1, 'hunter2')"""
WORK = """
        execute("create temporary table lines as select customer as buyer, price * qty as amount from orders")
        execute("create table totals as select name as who, sum(amount) as total from lines l join customers c "
                "on c.id = l.buyer where name != 'hunter2' group by name")
        execute("create table copied as select * from customers")
        execute(f"insert into copied values (2, {MARK})", ["hunter2"])
        try:
            execute("insert into failed select * from nothing")
        except Exception:
            pass
"""
COLUMNS = [
    "copied.id <- customers.id",
    "copied.name <- customers.name",
    "totals.total <- orders.price",
    "totals.total <- orders.qty",
    "totals.who <- customers.name",
]


def check_work(jobs, prefix):
    assert jobs.names() == [[f"{prefix}customers", f"{prefix}orders"], [f"{prefix}copied", f"{prefix}totals"]]
    assert jobs.columns() == COLUMNS
    assert jobs.side("inputs")[f"{prefix}orders"] == ["id", "customer", "price", "qty"]
    assert "extractionError" not in jobs.events()[-1]["run"]["facets"]


@pytest.mark.parametrize("way", ["", ".cursor()"])
@pytest.mark.parametrize(
    ("module", "prefix"), [("sqlite3", "sqlite://w.db main."), ("duckdb", "duckdb://w.db w.main.")]
)
def test_embedded_databases(jobs, module, prefix, way):
    connection = __import__(module).connect("w.db")
    getattr(connection, "executescript", connection.execute)(TABLES)
    connection.close()
    jobs.run(f"""
        import {module}
        connection = {module}.connect("w.db")
        execute, MARK = connection{way}.execute, "?"{WORK}""")
    check_work(jobs, prefix)


@pytest.fixture
def postgres():
    """The address of a new database, whose role has a password and a search path of its own."""
    name = f"t{uuid.uuid4().hex}"
    for database, sql in [
        ("postgres", f"create role {name} login password 'hunter2'; alter role {name} set search_path = shop, public"),
        ("postgres", f"create database {name} owner {name}"),
        (name, f"set role {name}; create schema shop; set search_path = shop; {TABLES}"),
    ]:
        subprocess.run(["psql", "-Xq", "-v", "ON_ERROR_STOP=1", database, "-c", sql], check=True)
    server = os.environ["COLLINE_TEST_POSTGRES"]
    return f"postgresql://{name}:hunter2@{server}/{name}", f"postgres://{server} {name}.shop."


@pytest.mark.parametrize("module", ["psycopg", "psycopg2"])
@pytest.mark.parametrize("autocommit", [False, True])
def test_psycopg(jobs, postgres, module, autocommit):
    source = f"""
        import {module}
        connection = {module}.connect("{postgres[0]}")
        connection.autocommit = {autocommit}
        execute, MARK = connection.cursor().execute, "%s"{WORK}"""
    jobs.run(source)
    check_work(jobs, postgres[1])


def test_psycopg2s_own_classes_and_copy(jobs, postgres):
    source = f"""
        import io, psycopg2, psycopg2.extras as extras, psycopg2.sql as sql
        with psycopg2.connect("{postgres[0]}", connection_factory=extras.RealDictConnection) as connection:
            cursor = connection.cursor()
            cursor.execute("set transaction isolation level serializable")
            extras.execute_values(cursor, "insert into customers (id, name) values %s", [(2, "hunter2")])
            extras.execute_batch(cursor, "update orders set price = price * %s where id = %s", [(271828, 314159)] * 3)
            cursor.copy_expert("copy orders from stdin", io.StringIO())
            cursor.execute(sql.SQL("select qty from {{}}").format(sql.Identifier("orders")))
            print(dict(cursor.fetchone()))
    """
    assert jobs.run(source) == "{'qty': 3}\n"
    assert jobs.names() == [[f"{postgres[1]}orders"], [f"{postgres[1]}customers", f"{postgres[1]}orders"]]
    assert jobs.columns() == ["orders.price <- orders.price"]
    assert not any(value in str(jobs.events()[-1]["outputs"]) for value in ("271828", "314159"))


def test_one_statement_in_two_schemas_is_two_tables(jobs, postgres):
    jobs.run(f"""
        import psycopg
        connection = psycopg.connect("{postgres[0]}")
        for schema in "shop", "public":
            connection.execute(f"set search_path to {{schema}}, shop")
            connection.execute("create table ids as select id from customers")
    """)
    assert jobs.names() == [
        [f"{postgres[1]}customers"],
        [postgres[1].replace("shop.", "public.ids"), f"{postgres[1]}ids"],
    ]


def test_asynchronous_psycopg(jobs, postgres):
    jobs.run(f"""
        import asyncio, psycopg
        async def main():
            async with await psycopg.AsyncConnection.connect("{postgres[0]}") as connection:
                await connection.execute("create table shop.names as select name as who from shop.customers")
        asyncio.run(main())
    """)
    assert jobs.columns() == ["names.who <- customers.name"]


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2", "pg8000", "sqlite"])
def test_pandas_through_sqlalchemy(jobs, postgres, driver):
    url, prefix = postgres[0].replace("postgresql", f"postgresql+{driver}"), postgres[1]
    if driver == "sqlite":
        __import__("sqlite3").connect("w.db").executescript(TABLES)
        url, prefix = "sqlite:///w.db", "sqlite://w.db main."
    jobs.run(f"""
        import pandas, sqlalchemy
        engine = sqlalchemy.create_engine("{url}")
        pandas.read_sql("select id, name from customers", engine).to_sql("saved", engine, index=False)
    """)
    assert list(jobs.side("inputs")) == [f"{prefix}customers"]
    assert jobs.side("outputs") == {f"{prefix}saved": ["id", "name"]}


def test_duckdb_still_finds_data_frames_and_names_its_files(jobs):
    for name in "in.csv", "counted.csv", "bound.csv":
        jobs.write("a,b\n1,2\n", name)
    printed = jobs.run("""
        import duckdb, os, pandas
        def main():
            local = pandas.DataFrame({"a": [1], "c": [5]})
            duckdb.sql("create table t as select i.b + c as total from 'in.csv' i join local using (a)")
            duckdb.execute("select count(*) from read_csv('counted.csv')").fetchall()
            duckdb.execute("from read_csv(?)", ["bound.csv"]).fetchall()
            duckdb.table("t").project("total * 2 as doubled").write_parquet("part.tmp")
            os.rename("part.tmp", "out.parquet")
            print(duckdb.execute("from t").fetchall())
        main()
    """)
    table = "duckdb://:memory:/job memory.main.t"
    assert printed == "[(7,)]\n"
    assert jobs.names() == [["bound.csv", "counted.csv", table, "in.csv"], [table, "out.parquet"]]
    assert {"out.parquet.doubled <- t.total", "t.total <- in.csv.b"} <= set(jobs.columns())


def test_rows_that_are_written_into_inserts_do_not_pile_up(jobs):
    printed = jobs.run("""
        import os, sqlite3
        connection = sqlite3.connect("w.db")
        connection.execute("create table t (x int, y text)")
        for number in range(5_000):
            connection.execute(f"insert into t values ({number}, 'hunter2')")
        print(open(os.environ["PYTHONPATH"].split(os.pathsep)[0] + "/spool").read())
    """)
    assert len(printed) < 2_000 and "hunter2" not in printed
    assert jobs.side("outputs") == {"sqlite://w.db main.t": ["x", "y"]}


@pytest.mark.parametrize(
    ("module", "string", "table"),
    [
        ("sqlite3", '"hunter2"', "sqlite://other.db main.b"),
        ("duckdb", "$x$hunter2$x$", "duckdb://other.db other.main.b"),
    ],
)
def test_an_attached_database_keeps_its_name_and_odd_strings_stay_out(jobs, module, string, table):
    jobs.run(f"""
        import {module}
        execute = {module}.connect("w.db").execute
        execute("create table a (x text)")
        execute("attach 'other.db' as o")
        execute('create table o.b as select x from a where x = {string}')
    """)
    assert table in jobs.side("outputs") and jobs.columns() == ["b.x <- a.x"]


@pytest.mark.parametrize("module", ["psycopg", "psycopg2"])
def test_a_call_is_followed_into_its_routines(jobs, postgres, module):
    routines = """set search_path = shop; create table totals (total int);
        create function takings() returns bigint language sql as $$ select sum(price) from orders $$;
        create procedure fill() language plpgsql as $$ begin insert into totals select takings(); end $$;
        create procedure spare() language sql as $$ delete from customers $$"""
    subprocess.run(["psql", "-Xq", "-v", "ON_ERROR_STOP=1", postgres[0], "-c", routines], check=True)
    jobs.run(f"import {module}; {module}.connect('{postgres[0]}').cursor().execute('CALL fill()')")
    assert jobs.names() == [[f"{postgres[1]}orders"], [f"{postgres[1]}totals"]]
    assert jobs.columns() == ["totals.total <- orders.price"] and jobs.errors() == []


def test_a_call_that_cannot_be_followed_is_reported(jobs, postgres):
    routine = "create procedure fill() language sql as $$ delete from customers $$"
    subprocess.run(["psql", "-Xq", "-v", "ON_ERROR_STOP=1", postgres[0], "-c", routine], check=True)
    jobs.run(f"""
        import sqlalchemy
        with sqlalchemy.create_engine("{postgres[0].replace("postgresql", "postgresql+pg8000")}").begin() as connection:
            connection.execute(sqlalchemy.text("CALL fill()"))
    """)
    assert ["fill" in error for error in jobs.errors()] == [True]
    assert [own.code for own in jobs.lineage().diagnostics] == ["unknown-procedure"]
