"""The same counting and scoring as `Classifier`'s, on a Spark cluster. docs/spark.md is the guide."""

from pusu.spark.driver import fit
from pusu.spark.scoring import predict

__all__ = ["fit", "predict"]
