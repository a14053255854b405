import csv
import runpy

import pytest
from support import ROOT, package, program


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """One cluster for all the tests, since it takes longer to start than most of them take to run."""
    package("pyspark")
    program("java")
    start = runpy.run_path(ROOT / "benchmarks/local_cluster.py")["start"]
    settings = {
        "spark.task.maxFailures": 2,
        "spark.sql.execution.arrow.maxRecordsPerBatch": 500,
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",  # short jobs never repay the optimiser
    }
    session = start(tmp_path_factory.mktemp("spark"), **settings)
    yield session
    session.stop()


@pytest.fixture(scope="session")
def frame(spark):
    """A function from partitions, each a list of rows, to a DataFrame with just those partitions."""

    def make(partitions, schema="text string, label string"):
        rows = spark.sparkContext.parallelize(partitions, len(partitions)).flatMap(iter)
        return spark.createDataFrame(rows, schema)

    return make


@pytest.fixture(scope="session")
def comments():
    """The example comments, as (text, label)."""
    with (ROOT / "examples/comments.csv").open(encoding="utf-8", newline="") as lines:
        return [(row["text"], row["label"]) for row in csv.DictReader(lines)]
