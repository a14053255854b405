"""Forked children get a whole model and free locks, and killed saves leave nothing behind."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import pusu
from pusu.atomic import replacing

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs fork and file locks")

FORKING = """
import os, signal, threading, pusu
texts = [f"word{n} and word{n + 1} too" for n in range(300)]
model, done = pusu.Classifier("multinomial").fit(texts, [0, 1] * 150), threading.Event()

def repeat(work):
    while not done.is_set():
        work()

works = [lambda: model.classify_many(texts), lambda: model.partial_fit(texts, [0] * 300)]
threads = [threading.Thread(target=repeat, args=(work,)) for work in works]
for thread in threads:
    thread.start()
statuses = []
for _ in range(25):
    if not (child := os.fork()):
        signal.alarm(60)
        model.partial_fit(["and"], [1])
        whole = model.feature_count_[:, model.vocabulary_["and"]].tolist() == model.class_count_.tolist()
        os._exit(0 if whole else 1)
    statuses.append(os.waitpid(child, 0)[1])
    if any(statuses):
        break
done.set()
print(set(statuses))
"""


def test_a_child_that_is_forked_while_threads_classify_and_teach_has_a_whole_model():
    done = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True, timeout=200)
    assert done.stdout == "{0}\n", done.stderr


@pytest.mark.parametrize("hold", ["reading", "changing"])
def test_a_thread_that_holds_the_model_may_fork(hold):
    script = f"""
import os, pusu
model = pusu.Classifier().fit(["a", "b"], [0, 1])
with model.{hold}():
    child = os.fork()
model.partial_fit(["c"], [2])
print(os.waitpid(child, 0)[1] if child else model.predict(["c"])[0], flush=True)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=200)
    assert done.stdout.split() == ["2", "0"], done.stderr


def test_the_next_save_in_a_folder_removes_a_killed_one_s_draft_and_spares_a_live_one(tmp_path):
    script = f"""
import os, signal
from pusu.atomic import replacing
with replacing({str(tmp_path / "monday.pusu")!r}):
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    (abandoned,) = tmp_path.iterdir()
    with replacing(tmp_path / "live") as stream:
        assert not abandoned.exists()
        pusu.Classifier().fit(["a"], [0]).save(tmp_path / "tuesday.pusu")
        stream.write(b"whole")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["live", "tuesday.pusu"]


def test_writers_in_one_folder_never_take_each_other_s_drafts(tmp_path):
    def write(number):
        with replacing(tmp_path / "shared") as stream:
            stream.write(b"%4d" % number)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(120)))
    assert [path.stat().st_size for path in tmp_path.iterdir()] == [4]


def test_a_child_that_is_forked_while_a_thread_embeds_can_embed():
    script = """
import os, signal, threading, time, pusu
embedding = threading.Event()

class Slow:
    def encode(self, texts):
        if texts == ["slow"]:
            embedding.set()
            time.sleep(0.2)
        return [[len(text), 1] for text in texts]

model = pusu.Classifier(embeddings=Slow()).fit(["a", "b", "long one", "long two"], [0, 0, 1, 1])
threading.Thread(target=model.classify, args=["slow"]).start()
embedding.wait()
if not (child := os.fork()):
    signal.alarm(60)
    model.classify("new")
    os._exit(0)
print(os.waitpid(child, 0)[1])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=200)
    assert done.stdout == "0\n", done.stderr
