"""The steps that pipelines are made of.

In a step, `<n>` and `<n2>` are different numbers that the frame has, `<k>` is a key, `<t>` a text and `<d>` a time. In
upper case each is a new column. Statements are divided by semicolons.
"""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    code: str
    # The only old columns that stay, if some go.
    keeps: str | None = None
    drops: str = ""
    # A lazy frame of polars is collected for it.
    is_eager: bool = False


@dataclass(frozen=True)
class Kit:
    imports: str
    of_values: list[Step]
    of_rows: list[Step]
    # Operations that the tracker does not follow, and must report.
    unknown: list[Step]


def _steps(form: str, lines: str, is_eager: bool = False) -> list[Step]:
    return [Step(form.replace("…", line.strip()), is_eager=is_eager) for line in lines.strip().splitlines()]


PANDAS_NUMBERS = """
    df["<n>"] + df["<n2>"] * 2
    1 - df.<n> / df.<n2>
    -df.<n> // 3 % 7 + df.<n2> ** 2
    df.<n>.add(df.<n2>, fill_value=0)
    df.<n>.rsub(df.<n2>).abs().round(1)
    df.<n>.fillna(df.<n2>)
    df.<n>.fillna(df.<n2>.mean())
    df.<n> / df.<n2>.sum()
    (df.<n> - df.<n>.median()) / df.<n2>.std()
    df.<n> / len(df[df.<n2> > 30].index.to_series())
    df.<n>.where(df.<n2> > 20, df.<n3>)
    df.<n>.mask(lambda s: s > 40, df.<n2>)
    df.<n>.clip(lower=df.<n2>)
    df.<n>.replace({0: 1}).astype("float32").astype(float)
    df.<n>.between(df.<n2>, 60).astype(int)
    (df.<n>.isna() | ~(df.<n2> < 5) & df.<k>.isin(["ka", "kb"])).astype(float)
    df.<k>.isin(shops.k.head(2)).astype(float)
    df.<k>.isin(shops.k.head(3).tolist()).astype(float)
    df.<k>.map({"ka": 1.0, "kb": 2.0})
    df.<k>.map(shops.groupby("k").p.max())
    df.<k>.map(shops.groupby("k").p.sum().to_dict())
    df.<n>.map(lambda value: value * 3)
    df.<n>.apply(abs)
    np.log(df.<n>.abs() + 1) + np.maximum(df.<n2>, df.<n3>)
    df.<n>.cumsum() + df.<n2>.shift(1)
    df.<n>.diff() + df.<n2>.cummax()
    df.<n>.ffill() + df.<n2>.interpolate()
    df.<n>.rank(ascending=False)
    df.<n>.rolling(3, min_periods=1).mean()
    df.<n>.expanding().max() + df.<n2>.ewm(span=3).mean()
    df.<n>.rolling(4).corr(df.<n2>).round(3)
    df.<n>.rolling(2).apply(lambda part: part.iloc[0])
    df.groupby("<k>").<n>.transform("mean")
    df.groupby(["<k>", "<k2>"])["<n>"].transform(lambda part: part - part.min())
    df.groupby(df.<n2> > 30)["<n>"].cumsum()
    df.groupby("<k>")["<n>"].shift(1) + df.groupby("<k2>").cumcount()
    df.groupby("<k>")["<n>"].rank() + df.groupby("<t>").ngroup()
    df.sort_values("<n2>").<n>.cumsum()
    df[["<n>", "<n2>"]].sum(axis=1)
    df[["<n>", "<n2>", "<n3>"]].max(axis="columns")
    (df[["<n>", "<n2>"]] - df[["<n>", "<n2>", "<n3>"]].mean())["<n>"]
    df[["<n>", "<n2>"]].div(df.<n3>, axis=0).iloc[:, 1]
    df.loc[:, ["<n>", "<n2>"]].fillna({"<n>": 0}).loc[:, "<n2>"]
    df.<n> * df[["<n2>", "<n3>"]].max()["<n3>"]
    df.<n> + df.<n2>.iloc[0] + df.iloc[1]["<n3>"]
    df.eval("<n> * 2 + <n2>")
    df.<t>.str.len() + df.<t>.str.contains("r").astype(float)
    df.<d>.dt.year + df.<d>.dt.dayofweek
    (df.<d> - df.<d>.min()).dt.days
    pd.to_numeric(df.<n>.astype(str), errors="coerce")
    pd.cut(df.<n>, [-50, 0, 50, 500], labels=False)
    df.duplicated(["<k>", "<k2>"]).astype(float)
    df.<n>.combine_first(df.<n2>)
    df.<n>.to_numpy()
    df[["<n>", "<n2>"]].apply(pd.to_numeric, errors="coerce")["<n>"]
    df.<k>.map(df.groupby("<k>").<n>.describe()["mean"])
    df.set_index("<d>").index.month
    pd.get_dummies(df.<k>).iloc[:, 0].astype(float)
    df.<k>.astype("category").cat.codes
"""
PANDAS_TEXTS = """
    df.<t>.str.upper().str.strip()
    df.<t>.str[:3] + "-" + df.<k>
    df.<t>.str.cat(df.<k>, sep="/")
    df.<t>.str.split(" ", expand=True)[0]
    df.<t>.str.extract("(e.)", expand=False).fillna(df.<k>)
    df.<d>.dt.strftime("%Y")
"""
PANDAS_CHANGES = """
    df.loc[df.<n> > 30, "<n2>"] = df.<n3>
    df.loc[df.<k> == "ka", ["<n>", "<n2>"]] = 0.0
    df.loc[df.<n> > 50, "<N>"] = df.<n2> * 2
    df.iloc[:3, df.columns.get_loc("<n>")] = df.<n2>.max()
    df.at[df.index[0], "<n>"] = df.<n2>.min()
    df["<n>"] += df["<n2>"]
    df[["<N>", "<N2>"]] = df[["<n>", "<n2>"]] * 2
    df[["<n>", "<n2>"]] = df[["<n2>", "<n>"]]
    df.<n> = df.<n2> - df.<n>
    df = df.assign(<N>=lambda part: part.<n> + 1, <N2>=lambda part: part.<N> * part.<n2>)
    df.insert(1, "<N>", df.<n> * df.<n2>)
    df.fillna({"<n>": df.<n2>.mean()}, inplace=True)
    df.eval("<N> = <n> - <n2>", inplace=True)
    df.update(pd.DataFrame({"<n>": df.<n2>}))
    df = df.set_index("<k>", append=True).reset_index("<k>")
    df = df[sorted(df.columns)]
    df = df.astype({"<n>": "float32"}).round({"<n2>": 0})
    df = pd.concat([df, (df.<n> * 2).rename("<N>")], axis=1)
    df = df.pipe(lambda part: part.assign(<N>=part.<n>.abs()))
    total = df.<n>.sum(); df["<N>"] = df.<n2> / total
    part = df.<n>.copy(); part[df.<n2> > 40] = 1.0; df["<N>"] = part
"""
PANDAS_ROWS = """
    df = df[df.<n> > 5]
    df = df.loc[lambda part: part.<n>.notna() & (part.<k> != "ka")]
    df = df.query("<n> > 0 and <k> != 'kb' | <n2> < 50")
    least = df.<n2>.min(); df = df.query("<n> > @least")
    df = df[df.<t>.str.contains("e")]
    df = df.dropna(subset=["<n>"])
    df.dropna(inplace=True)
    df = df.drop_duplicates("<k>")
    df = df.drop(df[df.<n> > 80].index)
    df = df.sort_values(["<k>", "<n>"], ascending=[True, False])
    df.sort_values("<n>", inplace=True, ignore_index=True)
    df = df.sort_values("<n>").head(12)
    df = df.sort_values("<d>").drop_duplicates("<k>", keep="last")
    df = df.nlargest(10, "<n>")
    df = df.iloc[2:20].reset_index(drop=True)
    df = df.groupby("<k>").head(2)
    df = df.loc[df.dropna(subset=["<n>"]).groupby("<k>").<n>.idxmax()]
    df = df.set_index("<k>").sort_index().loc["ka":"kd"].reset_index()
    df = df.merge(shops[["k", "p"]].rename(columns={"k": "<k>", "p": "<N>"}), on="<k>", how="left")
    df = pd.merge(df, shops[["k", "a"]].set_axis(["<K>", "<N>"], axis=1), left_on="<k>", right_on="<K>", how="outer")
    df = df.merge(df.groupby("<k>", as_index=False)["<n>"].max(), on="<k>", suffixes=("", "_most"))
    df = df.join(shops.set_index("k").p.rename("<N>"), on="<k>").reset_index(drop=True)
    df = pd.concat([df, df[df.<n> > 50]], ignore_index=True)
    df = pd.concat([df, shops[["k", "p"]].rename(columns={"k": "<k>", "p": "<n>"})], ignore_index=True)
    df = df.assign(<T>=df.<t>.str.split(" ")).explode("<T>", ignore_index=True)
    df["<N>"] = df[df.<n> > 20].<n2>
    df["<N>"] = df.groupby("<k>")["<n>"].rolling(2).sum().reset_index(level=0, drop=True)
    df = pd.concat([part.assign(<N>=part.<n>.sum()) for _, part in df.groupby("<k>")])
"""
PANDAS = Kit(
    "import numpy as np\nimport pandas as pd",
    [
        *_steps('df["<N>"] = …', PANDAS_NUMBERS),
        *_steps('df["<T>"] = …', PANDAS_TEXTS),
        *_steps("…", PANDAS_CHANGES),
        Step('df = df.rename(columns={"<n>": "<N>"})', drops="<n>"),
        Step('df.drop(columns=["<n>"], inplace=True)', drops="<n>"),
        Step('df["<N>"] = df.pop("<n>") * 2', drops="<n>"),
        Step('del df["<t>"]', drops="<t>"),
        Step('df.columns = ["<N>" if name == "<n>" else name for name in df.columns]', drops="<n>"),
        Step('df = pd.DataFrame({"<N>": df.<n> + df.<n2>, "<N2>": df.<n3>, "<k>": df.<k>})', keeps="<k>"),
    ],
    [
        *_steps("…", PANDAS_ROWS),
        Step('df = df.groupby("<k>")[["<n>", "<n2>"]].sum().reset_index()', keeps="<k> <n> <n2>"),
        Step(
            'df = df.groupby(["<k>", "<k2>"], as_index=False).agg({"<n>": "mean", "<n2>": "first"})',
            "<k> <k2> <n> <n2>",
        ),
        Step('df = df.groupby("<k>").agg(<N>=("<n>", "max"), <N2>=("<t>", "nunique")).reset_index()', "<k>"),
        Step(
            'df = df.groupby("<k>")["<n>"].agg(["min", "count"]).set_axis(["<N>", "<N2>"], axis=1).reset_index()', "<k>"
        ),
        Step(
            'df = df.groupby("<k>").agg({"<n>": ["min", "max"]}); df.columns = ["<N>", "<N2>"]',
            "",
        ),
        Step('df = df.groupby("<k>").size().reset_index(name="<N>")', "<k>"),
        Step('df = df.<k>.value_counts().rename("<N>").reset_index()', "<k>"),
        Step('df = df.groupby(df.<d>.dt.year)[["<n>"]].median().reset_index(drop=True)', "<n>"),
        Step('df = df.set_index("<d>").<n>.resample("YS").sum().reset_index()', "<d> <n>"),
        Step('df = df.pivot_table(index="<k>", columns="<k2>", values="<n>", aggfunc="sum").reset_index()', "<k>"),
        Step('df = df.drop_duplicates(["<k>", "<k2>"]).pivot(index="<k>", columns="<k2>", values="<n>")', ""),
        Step('df = df.groupby(["<k>", "<k2>"]).<n>.max().unstack().reset_index()', "<k>"),
        Step(
            'df = df.melt(id_vars=["<k>", "<n3>"], value_vars=["<n>", "<n2>"], var_name="<K>", value_name="<N>")',
            "<k> <n3>",
        ),
        Step(
            'df = df.set_index("<k>")[["<n>", "<n2>"]].stack().droplevel(1).rename("<N>").reset_index()',
            "<k>",
        ),
    ],
    _steps(
        "…",
        """
        df["<N>"] = df.apply(lambda row: row["<n>"] + row["<n2>"], axis=1)
        df["<N>"] = np.where(df.<n> > 20, df.<n2>, 0)
        df["<N>"] = df.<n> - 2 * float(df.<n2>.mean())
        df["<N>"] = [x + y for x, y in zip(df.<n>, df.<n2>)]
        df["<N>"] = df.<k>.map(lambda key: shops.p[shops.k == key].sum())
        if df.<n>.iloc[0] > 40: df["<N>"] = df.<n2>; else: df["<N>"] = 0.0
        rates = dict(zip(shops.k, shops.p)); df["<N>"] = df.<k>.map(rates)
        """,
    ),
)

POLARS_NUMBERS = """
    c("<n>") + c("<n2>") * 2
    1 - c.<n> / c.<n2>
    (-c.<n> // 3 % 7).pow(2) + c.<n2>.abs().sqrt()
    c.<n>.fill_null(c.<n2>)
    c.<n>.fill_null(strategy="forward")
    c.<n> / pl.sum("<n2>")
    (c.<n> - c.<n2>.mean()) / pl.len()
    pl.when(c.<n> > 20).then("<n2>").otherwise(c.<n3>)
    pl.when(<k>="ka").then(c.<n>).when(c.<n2> > 50, c.<n3> > 0).then(1.0)
    pl.coalesce("<n>", "<n2>", 0.0)
    pl.sum_horizontal("<n>", c.<n2>) + pl.max_horizontal(c("<n>", "<n3>"))
    c.<n>.clip(0, "<n2>").round(1).cast(pl.Float32)
    c.<n>.is_between("<n2>", 60).cast(pl.Float64)
    (c.<n>.is_null() | ~(c.<n2> < 5) & c.<k>.is_in(["ka", "kb"])).cast(pl.Float64)
    c.<k>.replace_strict({"ka": 1.0, "kb": 2.0}, default=c.<n>, return_dtype=pl.Float64)
    c.<n>.map_elements(lambda value: value * 3, return_dtype=pl.Float64)
    c.<n>.cum_sum() + c.<n2>.shift(1)
    c.<n>.diff().over("<k>")
    c.<n>.rank(descending=True).over("<k>", "<k2>")
    c.<n>.rolling_mean(2) + c.<n2>.ewm_mean(span=3)
    c.<n>.cum_sum().over("<k>", order_by="<n2>")
    c.<n>.mean().over(c.<n2> > 30)
    c.<n>.filter(c.<n2> > 30).sum().over("<k>")
    c.<n>.sort_by("<n2>", maintain_order=True).first().over("<k>")
    pl.int_range(pl.len()).over("<k>").cast(pl.Float64)
    c.<t>.str.len_chars() + c.<t>.str.contains("r").cast(pl.Float64)
    c.<t>.str.split(" ").list.len().cast(pl.Float64)
    c.<d>.dt.year() + c.<d>.dt.weekday().cast(pl.Float64)
    (c.<d> - c.<d>.min()).dt.total_days().cast(pl.Float64)
    pl.corr("<n>", "<n2>").round(3)
    c.<k>.is_first_distinct().cast(pl.Float64)
    pl.concat_list("<n>", "<n2>").list.eval(pl.element() * 2).list.sum()
"""
POLARS_TEXTS = """
    c.<t>.str.to_uppercase().str.strip_chars()
    c.<t>.str.slice(0, 3) + "-" + c.<k>
    pl.concat_str(["<t>", "<k>"], separator="/")
    pl.format("{}:{}", "<k>", c.<n>)
    c.<d>.dt.strftime("%Y")
"""
POLARS_CHANGES = """
    df = df.with_columns(<N>=c.<n> + 1, <N2>="<n2>")
    df = df.with_columns(c("<n>", "<n2>") * c.<n3>)
    df = df.with_columns(cs.float().fill_null(0) + 1)
    df = df.with_columns(c(name).abs() for name in ["<n>", "<n2>"])
    df = df.with_columns((c("^<n>$") * 2).name.suffix("<N>")).rename({"<n><N>": "<N>"})
    df = df.select(pl.all().exclude("<n>"), c.<n> - c.<n2>)
    df = df.select(sorted(df.collect_schema()))
    df = df.cast({"<n>": pl.Float32}).fill_nan(None)
    df = df.with_columns(both=pl.struct(<N>="<n>", <N2>="<n2>")).unnest("both")
    df = df.with_row_index("<N>").cast({"<N>": pl.Float64})
    df = df.pipe(lambda part: part.with_columns(<N>=c.<n>.abs()))
    df = pl.concat([df, df.select(<N>=c.<n> * 2)], how="horizontal")
"""
POLARS_EAGER = """
    df = df.with_columns(<N>=df["<n>"] * 2 + df.get_column("<n2>"))
    df = df.with_columns(<N>=df["<n>"].cum_sum().fill_null(0))
    df = df.with_columns(<N>=df["<t>"].str.len_chars().cast(pl.Float64))
    total = df["<n>"].sum(); df = df.with_columns(<N>=c.<n2> / total)
    df = df.with_columns(<N>=c.<n> - df.select(c.<n2>.mean()).item())
    df = df.with_columns(<N>=c.<k>.is_in(df["<k2>"].head(2).to_list()).cast(pl.Float64))
    df = df.hstack([(df["<n>"] + 1).alias("<N>")])
    df = df.clone(); df.insert_column(0, (df["<n>"] * df["<n2>"]).alias("<N>"))
    df = pl.from_arrow(df.to_arrow())
    df = df.sql("select *, <n> + <n2> as <N> from self")
"""
POLARS_ROWS = """
    df = df.filter(c.<n> > 5)
    df = df.filter(c.<n>.is_not_null(), c.<k> != "ka")
    df = df.filter(c.<n> > c.<n2>.mean().over("<k>"))
    df = df.remove(<k>="kb")
    df = df.drop_nulls("<n>")
    df = df.unique("<k>", keep="first", maintain_order=True)
    df = df.sort("<k>", "<n>", descending=[False, True], maintain_order=True)
    df = df.sort(c.<n>.abs(), maintain_order=True).head(12)
    df = df.sort("<d>", maintain_order=True).unique("<k>", keep="last", maintain_order=True)
    df = df.slice(2, 18).reverse()
    df = df.join(shops.select(<k>="k", <N>="p"), on="<k>", how="left", maintain_order="left_right")
    df = df.join(shops.select(<k>="k", <N>="p"), on="<k>", maintain_order="left_right")
    df = df.join(shops.select(<K>="k", <N>="a"), left_on="<k>", right_on="<K>", how="full", maintain_order="left_right")
    df = df.join(shops.select(<k>="k", <N>="a"), on="<k>", how="right", maintain_order="right_left")
    df = df.join(shops.filter(c.p > 10), left_on="<k>", right_on="k", how="semi", maintain_order="left")
    df = pl.concat([df, df.filter(c.<n> > 50)])
    df = pl.concat([df, shops.select(<k>="k", <n>="p")], how="diagonal_relaxed")
    df = df.with_columns(<T>=c.<t>.str.split(" ")).explode("<T>")
"""
BY_KEY = 'df = df.group_by("<k>", maintain_order=True)'
POLARS = Kit(
    "import polars as pl\nimport polars.selectors as cs\nfrom polars import col as c",
    [
        *_steps('df = df.with_columns((…).alias("<N>"))', POLARS_NUMBERS),
        *_steps("df = df.with_columns(<T>=…)", POLARS_TEXTS),
        *_steps("…", POLARS_CHANGES),
        *_steps("…", POLARS_EAGER, is_eager=True),
        Step('df = df.rename({"<n>": "<N>"})', drops="<n>"),
        Step('df = df.drop("<n>")', drops="<n>"),
        Step('df = df.select("<k>", c.<n>, <N>=c.<n2> + c.<n3>)', keeps="<k> <n>"),
    ],
    [
        *_steps("…", POLARS_ROWS),
        Step(f'{BY_KEY}.agg(c("<n>", "<n2>").sum())', "<k> <n> <n2>"),
        Step(f"{BY_KEY}.agg(<N>=(c.<n> * c.<n2>).max(), <N2>=c.<t>.n_unique() + pl.len())", "<k>"),
        Step(f"{BY_KEY}.agg(c.<n>.filter(c.<n2> > 20).first(), <N>=c.<n3>.filter(c.<n> > 9).len())", "<k> <n>"),
        Step('df = df.select("<k>", "<n>", "<n2>").group_by("<k>", maintain_order=True).mean()', "<k> <n> <n2>"),
        Step('df = df.select("<k>", "<n>").group_by("<k>", maintain_order=True).agg(pl.all().min())', "<k> <n>"),
        Step("df = df.group_by(<K>=c.<t>.str.slice(0, 1), maintain_order=True).agg(c.<n>.median())", "<n>"),
        Step('df = df.drop_nulls("<d>").sort("<d>").group_by_dynamic("<d>", every="1y").agg(c.<n>.sum())', "<d> <n>"),
        Step("df = df.select(c.<k>.unique(maintain_order=True), <N>=c.<n>.max())", "<k>"),
        Step('df = df.pivot("<k2>", index="<k>", values="<n>", aggregate_function="sum")', "<k>", is_eager=True),
        Step(
            'df = df.unpivot(["<n>", "<n2>"], index=["<k>", "<n3>"], variable_name="<K>", value_name="<N>")', "<k> <n3>"
        ),
    ],
    _steps(
        "…",
        """
        df = df.with_columns(<N>=df["<n>"].to_numpy() * df["<n2>"].to_numpy())
        df = df.with_columns(<N>=pl.struct("<n>", "<n2>").struct.field("<n>"))
        df = df.with_columns(<N>=c.<n> - 2 * df["<n2>"].mean())
        df = df.with_columns(<N>=pl.Series([row["<n>"] for row in df.iter_rows(named=True)]))
        """,
        is_eager=True,
    ),
)

SPARK_NUMBERS = """
    c("<n>") + c("<n2>") * 2
    1 - df.<n> / df["<n2>"]
    F.coalesce("<n>", "<n2>", F.lit(0.0))
    F.when(c("<n>") > 20, c("<n2>")).when(c("<k>") == "ka", 1.0).otherwise(c("<n3>"))
    F.greatest("<n>", "<n2>") + F.round(F.abs("<n3>"), 1)
    (c("<n>").isNull() | c("<k>").isin("ka", "kb") & c("<n2>").between(0, 50)).cast("double")
    F.expr("if(<n> > <n2>, nvl(<n3>, 0), 0)")
    F.sum("<n>").over(Window.partitionBy("<k>"))
    F.lag("<n>").over(Window.partitionBy("<k>").orderBy(F.desc("<n2>"), "<n>"))
    F.rank().over(Window.orderBy("<n>")).cast("double")
    (F.length("<t>") + F.size(F.split("<t>", " "))).cast("double")
    (F.year("<d>") + F.dayofweek("<d>")).cast("double")
    F.aggregate(F.array("<n>", "<n2>"), F.lit(0.0), lambda total, item: total + item)
"""
SPARK_CHANGES = """
    df = df.withColumn("<T>", F.concat_ws("-", F.upper("<t>"), "<k>"))
    df = df.withColumns({"<n>": c("<n2>"), "<n2>": c("<n>")})
    df = df.fillna(0.0, subset=["<n>"])
    df = df.selectExpr("*", "<n> * <n2> as <N>")
    df = df.sparkSession.sql("select *, <n> - <n2> as <N> from {frame}", frame=df)
    df = df.sparkSession.sql("with w as (select * from {f}) select *, (select max(<n>) from w) <N> from w", f=df)
"""
SPARK_ROWS = """
    df = df.filter(c("<n>") > 5)
    df = df.where("<n> is not null and <k> != 'ka'")
    df = df.dropna(subset=["<n>"])
    df = df.distinct()
    df = df.orderBy(F.desc("<n>"), *df.columns).limit(12)
    df = df.join(shops.select(c("k").alias("<k>"), c("p").alias("<N>")), "<k>", "left")
    df = df.join(shops.select(c("k").alias("<K>"), c("a").alias("<N>")), c("<k>") == c("<K>"), "full")
    df = df.join(shops.filter("p > 10").select(c("k").alias("<k>")), "<k>", "left_semi")
    df = df.unionByName(shops.select(c("k").alias("<k>"), c("p").alias("<n>")), allowMissingColumns=True)
    df = df.exceptAll(df.filter(c("<n>") > 70))
    df = df.withColumn("<T>", F.explode(F.split("<t>", " ")))
    df = df.sparkSession.sql("select * from {a} where <k> in (select k from {b} where p > 10)", a=df, b=shops)
"""
SPARK = Kit(
    "from pyspark.sql import Window, functions as F\nfrom pyspark.sql.functions import col as c",
    [
        *_steps('df = df.withColumn("<N>", …)', SPARK_NUMBERS),
        *_steps("…", SPARK_CHANGES),
        Step('df = df.withColumnRenamed("<n>", "<N>")', drops="<n>"),
        Step('df = df.drop("<n>")', drops="<n>"),
    ],
    [
        *_steps("…", SPARK_ROWS),
        Step('df = df.groupBy("<k>").agg(F.sum("<n>").alias("<N>"), F.avg(c("<n2>") * 2).alias("<N2>"))', "<k>"),
        Step('df = df.groupBy("<k>", "<k2>").agg(F.countDistinct("<t>").cast("double").alias("<N>"))', "<k> <k2>"),
        Step('df = df.rollup("<k>").agg(F.max("<n>").alias("<N>"))', "<k>"),
        Step('df = df.groupBy("<k>").pivot("<k2>", ["ka", "kb"]).sum("<n>").toDF("<k>", "<N>", "<N2>")', "<k>"),
        Step('df = df.unpivot("<k>", ["<n>", "<n2>"], "<K>", "<N>")', "<k>"),
    ],
    _steps("…", 'df = df.withColumn("<N>", c("<n>") - df.agg(F.avg("<n2>")).first()[0])'),
)

KITS = {"pandas": PANDAS, "polars": POLARS, "pyspark": SPARK}
