"""pusu.spark beside MLlib, on two executors of one core each.

    python benchmarks/spark.py                       # imdb
    python benchmarks/spark.py --times 10            # ten copies of it
    python benchmarks/spark.py --times 10 --rotate   # each copy with its alphabet rotated

Plain copies add no vocabulary, which suits pusu. Rotated ones make it grow in step with the corpus, which
suits MLlib's hashing. A real corpus lies between the two.
"""

import argparse
import json
import resource
import string
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import local_cluster
import pyarrow
import pyarrow.parquet
from public_data import text_set
from pyspark.ml import Pipeline
from pyspark.ml.classification import NaiveBayes
from pyspark.ml.feature import HashingTF, NGram, RegexTokenizer, SQLTransformer
from scoring import print_table

import pusu.spark


def imdb(spark, split, turns, folder):
    """A copy for each turn of the alphabet. It is cached, so that no time includes reading the files."""
    texts, labels = text_set("imdb", split)
    numbers = [float(label == "pos") for label in labels]
    folder.mkdir()
    for copy, turn in enumerate(turns):
        alphabets = (string.ascii_lowercase, string.ascii_uppercase)
        rotation = str.maketrans("".join(alphabets), "".join(a[turn:] + a[:turn] for a in alphabets))
        table = pyarrow.table({"text": [text.translate(rotation) for text in texts], "label": numbers})
        pyarrow.parquet.write_table(table, folder / f"{copy}.parquet", row_group_size=500)
    df = spark.read.parquet(str(folder)).cache()
    df.count()
    return df


def mllib(train):
    stages = [
        RegexTokenizer(inputCol="text", outputCol="words", pattern=r"\W+"),
        NGram(n=2, inputCol="words", outputCol="pairs"),
        SQLTransformer(statement="SELECT label, concat(words, pairs) AS terms FROM __THIS__"),
        HashingTF(inputCol="terms", outputCol="features", numFeatures=1 << 20, binary=True),
        NaiveBayes(predictionCol="predicted_label"),
    ]
    return Pipeline(stages=stages).fit(train).transform


def with_pusu(**options):
    def fit(train):
        model = pusu.spark.fit(train, **options)
        return lambda test: pusu.spark.predict(model, test)

    return fit


def traffic(spark):
    """Bytes so far that were shuffled, and that were sent to the driver, by Spark's own count."""
    context = spark.sparkContext
    time.sleep(1)  # the figures trail the jobs
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{context.uiWebUrl}/api/v1/applications/{context.applicationId}/stages") as reply:
        stages = json.load(reply)
    return [sum(stage[name] for stage in stages) for name in ("shuffleWriteBytes", "resultSize")]


def timed(work, runs):
    """The result, and the best time."""
    times = []
    for _ in range(runs):
        result, start = None, time.perf_counter()  # the last result must not count in the memory's peak
        result = work()
        times.append(time.perf_counter() - start)
    return result, min(times)


def measure(spark, fit, train, test, runs):
    def score(predict):
        return predict(test).selectExpr("avg(int(label = predicted_label))").first()[0]

    score(fit(test))  # to warm up the executors
    before = traffic(spark)
    predict, fit_time = timed(lambda: fit(train), runs)
    shuffled, collected = (
        (after - start) / runs for after, start in zip(traffic(spark), before, strict=True)
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    accuracy, predict_time = timed(lambda: score(predict), 1)
    return fit_time, predict_time, accuracy, shuffled, collected, peak


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--times", type=int, default=1, choices=range(1, 27), metavar="N")
    parser.add_argument("--rotate", action="store_true")
    args = parser.parse_args()
    turns, runs = [copy * args.rotate for copy in range(args.times)], 3 if args.times == 1 else 1
    # In order of the memory that they need, since a process knows only its highest peak so far.
    systems = {"MLlib": mllib, "pusu, `min_count=5`": with_pusu(min_count=5), "pusu": with_pusu()}
    with tempfile.TemporaryDirectory() as scratch:
        spark = local_cluster.start(Path(scratch), **{"spark.ui.enabled": True})
        train = imdb(spark, "train", turns, Path(scratch, "train"))
        test = imdb(spark, "test", [0], Path(scratch, "test"))
        texts, size = train.selectExpr("count(*)", "sum(octet_length(text))").first()
        print(f"{texts:,} texts, {size / 1e6:.0f} MB, {train.rdd.getNumPartitions()} partitions\n")
        results = {name: measure(spark, fit, train, test, runs) for name, fit in systems.items()}
        spark.stop()
    columns = ["fit, s", "× MLlib", "predict 25,000, s", "accuracy, %"]
    columns += ["shuffled, MB", "sent to the driver, MB", "driver's Python, MB"]
    rows = []
    for name, (fit_time, predict_time, accuracy, *sizes) in results.items():
        figures = [fit_time, results["MLlib"][0] / fit_time, predict_time, 100 * accuracy]
        cells = [f"{figure:.1f}" for figure in figures] + [f"{size / 1e6:.0f}" for size in sizes]
        rows.append([name, *cells])
    print_table(["", *columns], rows)


if __name__ == "__main__":
    main()
