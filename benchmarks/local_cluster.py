"""A Spark cluster of two separate executors on loopback, for the benchmark and for the tests."""

import os
import sys
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession


def start(scratch: Path, **settings: object) -> SparkSession:
    """Settings are Spark's own, such as **{"spark.ui.enabled": True}."""
    home = scratch / "home"  # the executors work and log under it, so it must not be the installed package
    home.mkdir(parents=True)
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(Path(pyspark.__file__).with_name(part))
    (core,) = home.glob("jars/spark-core_*.jar")
    os.environ |= {
        # Executors are launched by a script that cannot work these two out from a pip installation.
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": core.name.removeprefix("spark-core_").split("-")[0],
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
    }
    defaults = {
        "spark.master": "local-cluster[2,1,3072]",
        "spark.executor.memory": "3g",
        "spark.local.dir": scratch,
        "spark.sql.warehouse.dir": scratch / "warehouse",
        "spark.master.rest.enabled": False,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.log.level": "ERROR",
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.cores.max": 2,
    }
    return SparkSession.builder.config(map=defaults | settings).getOrCreate()
