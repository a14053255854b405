"""What every task checks when it starts, and how a worker's complaint reaches the caller."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import pusu
from pusu.errors import InputError, MissingExtraError, OutOfMemoryError
from pusu.spark.frames import pyspark

SAME_EVERYWHERE = "Every worker needs the driver's pusu and pyarrow: see docs/spark.md"


def check_version(of_driver: str) -> None:
    """Another release could read a text differently, and nothing would show it."""
    if pusu.__version__ != of_driver:
        raise MissingExtraError(
            f"a worker has pusu {pusu.__version__} and the driver has {of_driver}. {SAME_EVERYWHERE}"
        )


def cores() -> int:
    """How many threads this task may use: Spark has given the machine's other cores to other tasks."""
    return max(1, int(pyspark.TaskContext.get().cpus()))


@contextmanager
def plain_errors() -> Iterator[None]:
    """Raise the errors that a user can mend again, without the pages that Spark wraps them in."""
    try:
        yield
    except pyspark.errors.PythonException as error:
        if found := re.search(
            r"^pusu\.errors\.(InputError|MissingExtraError): (.+)", str(error), re.MULTILINE
        ):
            raise (InputError if found[1] == "InputError" else MissingExtraError)(found[2]) from None
        if found := re.search(r"No module named '(pusu|numpy|pyarrow|xxhash)\b", str(error)):
            raise MissingExtraError(f"a worker's Python has no {found[1]}. {SAME_EVERYWHERE}") from None
        raise
    except Exception as error:  # Spark raises this one as whatever class its route to Python gives it
        if found := re.search(r"bigger than spark\.driver\.maxResultSize \((.+?)\)", str(error)):
            raise OutOfMemoryError(
                f"the model is larger than the {found[1]} that spark.driver.maxResultSize lets the driver "
                "receive. Prune it on the cluster, with min_count=2 or max_features=; or raise that setting "
                "when the session starts, and give the driver about 100 bytes of memory for each feature"
            ) from None
        raise
