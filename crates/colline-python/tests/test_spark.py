"""One job, since each starts a JVM. It needs `pip install -r checks/frames/requirements.txt`, and Java."""

JOB = """\
    import pandas as pd
    from pyspark.sql import SparkSession, functions as F
    settings = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    settings |= {"spark.sql.shuffle.partitions": "1", "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1"}
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    orders = spark.read.csv("orders.csv", "id int, cust int, amount double, ssn string", header=True)
    orders.createOrReplaceTempView("o")
    orders.groupBy("cust").agg(F.sum("amount").alias("revenue")).write.mode("overwrite").parquet("out/revenue")
    spark.sql("create table doubled using parquet as select id, amount * 2 dbl from o where ssn != 'hunter2'")
    spark.sql("insert into doubled select cust, null from o")
    orders.unpivot("id", ["cust", "amount"], "name", "value").select("value").write.saveAsTable("melted")
    (orders.select("amount").toPandas() + 1).to_csv("pandas.csv", index=False)
    spark.createDataFrame(pd.read_csv("orders.csv")[["id"]]).write.option("path", "out/ids").format("json").save()
    spark.sparkContext.textFile("orders.csv")
    spark.stop()
"""


def test_sparks_reads_writes_and_sql(jobs):
    jobs.write("id,cust,amount,ssn\n1,7,10.5,x\n2,8,3,y\n", "orders.csv")
    jobs.run(JOB, SPARK_LOCAL_IP="127.0.0.1")
    outputs = ["out/ids", "out/revenue", "pandas.csv", "spark-warehouse/doubled", "spark-warehouse/melted"]
    assert jobs.names() == [["orders.csv"], outputs]
    assert jobs.columns() == [
        "doubled.dbl <- orders.csv.amount",
        "doubled.id <- orders.csv.cust",
        "doubled.id <- orders.csv.id",
        "ids.id <- orders.csv.id",
        "melted.value <- orders.csv.amount",
        "melted.value <- orders.csv.cust",
        "pandas.csv.amount <- orders.csv.amount",
        "revenue.cust <- orders.csv.cust",
        "revenue.revenue <- orders.csv.amount",
    ]
    assert jobs.formulas("out/revenue")["revenue"] == "SUM(orders.amount)"
    assert jobs.errors() == ["job.py:14: not modelled: an RDD: its reads and writes are not seen"]
