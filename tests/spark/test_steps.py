"""What the tasks do with the newer options, run here in turn, with no cluster."""

import pickle
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support import package

import pusu
from pusu.model.fitting import finish_training


class Encoder:
    def encode(self, texts):
        return np.array([[text.count(letter) + 0.5 for letter in "aeiost你"] for text in texts])


@pytest.fixture
def task(monkeypatch):
    """The running task, as Spark would describe it."""
    context = SimpleNamespace(number=0, partitionId=lambda: context.number, cpus=lambda: 1)
    monkeypatch.setattr(package("pyspark").TaskContext, "get", lambda: context)
    return context


@pytest.mark.parametrize(
    "options", [{"base": "starter:abuse"}, {"embeddings": Encoder()}, {"other": "none"}], ids=lambda o: min(o)
)
def test_the_steps_give_the_model_that_one_machine_gives(task, comments, options):
    tasks, arrow = package("pusu.spark.tasks"), package("pyarrow")
    expected = pusu.Classifier(flag="abusive", **options).fit(*zip(*comments, strict=True))
    plan = pickle.loads(pickle.dumps(tasks.Plan(replace(expected.options, base=None), 3, pusu.__version__)))
    parcels, sums = [], []
    for task.number in range(2):
        rows = arrow.record_batch(
            list(zip(*comments[task.number :: 2], strict=True)), names=["item", "label"]
        )
        parcels += tasks.count(plan, [rows])
    for task.number in range(4):
        sums += tasks.add_up(plan, [parcel for parcel in parcels if parcel["task"][0].as_py() == task.number])
    trained = tasks.joined(expected.options, sums)
    finish_training(trained)
    texts = [text for text, _ in comments]
    model = pickle.loads(pickle.dumps(pusu.Classifier.from_trained(trained)))
    assert model.predict_proba(texts) == pytest.approx(expected.predict_proba(texts), abs=1e-6)
