import pytest


def test_what_python_opens(jobs):
    for name in "a.csv", "b.txt", "both.bin", "copied.csv", "settings.yaml", ".env", "done.csv", "helper.py":
        jobs.write("1", name)
    jobs.run("""
        import contextlib, gzip, logging, os, pathlib, shutil, tempfile, zoneinfo
        import helper
        open("a.csv").read(), pathlib.Path("b.txt").read_text(), open("both.bin", "r+b")
        open("settings.yaml"), open(".env")
        pathlib.Path("out.txt").write_text("x"), open("added.csv", "a"), gzip.open("zipped.gz", "wb")
        shutil.copy("copied.csv", "copy.csv")
        logging.basicConfig(filename="job.log")
        for path, mode in [("missing.csv", "r"), ("no/folder.csv", "w"), ("b.txt", "x"), (".", "r")]:
            with contextlib.suppress(OSError):
                open(path, mode)
        with tempfile.NamedTemporaryFile() as scratch:
            open(scratch.name).read()
        os.rename("done.csv", "archived.csv")
    """)
    assert jobs.names() == [
        ["a.csv", "b.txt", "both.bin", "copied.csv", "done.csv"],
        ["added.csv", "archived.csv", "both.bin", "copy.csv", "out.txt", "zipped.gz"],
    ]


def test_a_write_is_followed_through_renames(jobs):
    jobs.run("""
        import os, pathlib, pandas
        for final in "one.parquet", "two.parquet":
            pandas.DataFrame({"x": [1]}).to_parquet(".part")
            os.replace(".part", final)
        os.mkdir("staging")
        pathlib.Path("staging/a.csv").write_text("x")
        pathlib.Path("staging").rename("published")
    """)
    assert jobs.side("outputs") == {"one.parquet": ["x"], "two.parquet": ["x"], "published/a.csv": []}
    assert jobs.side("inputs") == {}


def test_globs_change_the_defaults(jobs):
    source = "[open(name, 'w') for name in ('rules.yaml', 'a.csv', 'scratch.csv')]"
    jobs.run(source, "--include", "*.yaml", "--exclude", "scratch.*")
    assert jobs.names() == [[], ["a.csv", "rules.yaml"]]


LIBRARIES = {
    "pandas": """
        import pandas as pd
        for kind in "csv", "parquet", "json", "feather":
            getattr(getattr(pd, f"read_{kind}")(f"in.{kind}"), f"to_{kind}")(f"out.{kind}")
        pd.read_csv("in.csv").to_csv()
    """,
    "pyarrow": """
        from pyarrow import csv, dataset, feather, json, parquet
        csv.write_csv(csv.read_csv("in.csv"), "out.csv")
        table = parquet.ParquetFile("in.parquet").read()
        with parquet.ParquetWriter("out.parquet", table.schema) as writer:
            writer.write_table(table)
        feather.write_feather(feather.read_table("in.feather"), dest="out.feather")
        dataset.write_dataset(json.read_json("in.json"), "out.json", format="parquet")
    """,
    "polars": """
        import pathlib, polars as pl
        pl.read_csv(b"inline,only").write_csv()
        pl.read_csv("i?.csv").write_csv(pathlib.Path("out.csv"))
        pl.scan_parquet(["in.parquet"]).sink_parquet("out.parquet")
        pl.read_ndjson("in.json").write_json(file="out.json")
        pl.read_ipc("in.feather").write_ipc("out.feather")
    """,
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_data_frames_give_schemas(jobs, library):
    import pandas

    frame = pandas.DataFrame({"id": [1], "name": ["a"]})
    frame.to_csv("in.csv", index=False)
    frame.to_parquet("in.parquet")
    frame.to_feather("in.feather")
    frame.to_json("in.json", orient="records", lines=library != "pandas")
    jobs.run(LIBRARIES[library])
    for key, stem in ("inputs", "in"), ("outputs", "out"):
        assert jobs.side(key) == {f"{stem}.{kind}": ["id", "name"] for kind in ("csv", "parquet", "json", "feather")}
    assert jobs.events()[-1]["inputs"][0]["facets"]["schema"]["fields"][0]["type"].lower() == "int64"


def test_child_processes_are_tracked(jobs):
    jobs.write("x\n1\n", "in.csv")
    jobs.run("""
        import multiprocessing, subprocess, sys, pandas
        if __name__ == "__main__":
            subprocess.run(["sh", "-c", f'''{sys.executable} -c "open('child.csv', 'w')"'''], cwd="..")
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.map(pandas.read_csv, ["in.csv"])
    """)
    assert jobs.names() == [["in.csv"], [str(jobs.folder.parent / "child.csv")]]


def test_a_file_that_is_opened_again_and_again_is_one_dataset_in_flat_memory(jobs):
    jobs.write("x", "a.csv")
    growth = jobs.run("""
        import tracemalloc
        tracemalloc.start()
        for _ in range(100_000):
            open("a.csv", "rb").close()
        print(tracemalloc.get_traced_memory()[1])
    """)
    assert jobs.names() == [["a.csv"], []] and int(growth) < 100_000
