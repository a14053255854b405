"""The same counting and scoring as `Classifier`'s, on a Spark cluster. docs/spark.md is the guide."""

from pusu.spark.scoring import predict
from pusu.spark.training import fit

__all__ = ["fit", "predict"]
