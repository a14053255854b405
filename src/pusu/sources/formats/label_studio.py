"""Label Studio's JSON export, in which a task's labels lie deep inside its annotations."""

from collections.abc import Iterable, Iterator
from typing import Any

from pusu.sources.formats.json_records import Record

_KINDS = ("choices", "taxonomy")  # the others mark spans or regions, and give the text no label


def is_task(record: Any) -> bool:
    """Whether a record is a task of Label Studio's export."""
    return (
        isinstance(record, dict)
        and isinstance(record.get("data"), dict)
        and isinstance(record.get("annotations"), list)
    )


def questions_in(tasks: Iterable[Record]) -> set[str]:
    """The names of the questions that the annotators answered."""
    return {name for _, task in tasks if is_task(task) for answers in _answers(task) for name in answers}


def flattened(tasks: Iterable[Record], label_from: str | None, each_annotation: bool) -> Iterator[Record]:
    """Each task's own data, with a column for each question. `label_from` is the one to call "label".

    With `each_annotation`, a task that several people labelled gives a record for each of them.
    """
    for number, task in tasks:
        if not is_task(task):
            yield number, task
            continue
        annotations = _answers(task) or [{}]
        for answers in annotations if each_annotation else annotations[:1]:
            if label_from is not None:
                answers["label"] = answers.pop(label_from, None)
            yield number, {"id": task.get("id"), **task["data"], **answers}


def _answers(task: dict[str, Any]) -> list[dict[str, Any]]:
    """For each annotation that was not skipped, its choices by question."""
    found = []
    for annotation in task["annotations"]:
        if not isinstance(annotation, dict) or annotation.get("was_cancelled"):
            continue
        answers = {}
        results = annotation.get("result")
        for result in results if isinstance(results, list) else ():
            if (
                isinstance(result, dict)
                and result.get("type") in _KINDS
                and isinstance(result.get("value"), dict)
            ):
                choices = result["value"].get(result["type"])
                if isinstance(choices, list):
                    answers[str(result.get("from_name"))] = list(map(_choice, choices))
        found.append(answers)
    return found


def _choice(choice: Any) -> Any:
    """A taxonomy's choice is the path to it."""
    return "/".join(map(str, choice)) if isinstance(choice, list) else choice
