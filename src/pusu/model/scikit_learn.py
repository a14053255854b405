"""scikit-learn's conventions: tags, metadata routing and weights. Only scikit-learn's own calls import it."""

from collections.abc import Callable, Iterator
from itertools import chain, repeat
from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray

from pusu.errors import InputError
from pusu.features.inputs import examples

MOST_COPIES = 50_000_000  # in all; each is counted in its turn

Request = bool | str | None  # pass it; do not; pass what has this name instead; or raise if it is given


class ScikitLearnEstimator:
    """An estimator's tags, and its cloning."""

    _estimator_type: ClassVar[str | None] = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options by name, as they were given."""
        raise NotImplementedError

    def __sklearn_clone__(self) -> Self:
        """scikit-learn's own way would copy an encoder, and make a base forget all it had learned."""
        return type(self)(**self.get_params())

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type=self._estimator_type,
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags() if self._estimator_type else None,
            input_tags=InputTags(one_d_array=True, string=True, dict=True, categorical=True, allow_nan=True),
        )


class MetadataRouting(ScikitLearnEstimator):
    """Which of `sample_weight` and `classes` a pipeline or a search should pass on, when routing is on."""

    _routable: ClassVar[dict[str, tuple[str, ...]]] = {  # what each method takes, besides X and y
        "fit": ("sample_weight",),
        "partial_fit": ("classes", "sample_weight"),
        "score": ("sample_weight",),
    }
    _requests: tuple[tuple[str, str, Request], ...] = ()  # method, name and request; the last one holds

    def set_fit_request(self, **requests: Request) -> Self:
        """Ask for `sample_weight` in `fit`, as in `set_fit_request(sample_weight=True)`."""
        return self._request("fit", requests)

    def set_partial_fit_request(self, **requests: Request) -> Self:
        """Ask for `classes` or `sample_weight` in `partial_fit`."""
        return self._request("partial_fit", requests)

    def set_score_request(self, **requests: Request) -> Self:
        """Ask for `sample_weight` in `score`."""
        return self._request("score", requests)

    def get_metadata_routing(self) -> Any:
        """The requests, as scikit-learn reads them."""
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        unset = [(method, name, None) for method, names in self._routable.items() for name in names]
        for method, name, request in [*unset, *self._requests]:
            getattr(routing, method).add_request(param=name, alias=request)
        return routing

    def __sklearn_clone__(self) -> Self:
        clone = super().__sklearn_clone__()
        clone._requests = self._requests
        return clone

    def _request(self, method: str, requests: dict[str, Request]) -> Self:
        for name in requests:
            if name not in self._routable[method]:
                raise TypeError(f"{method} takes {' and '.join(self._routable[method])}, not {name!r}")
        self._requests += tuple((method, name, request) for name, request in requests.items())
        return self


def weighted_examples(
    items: Any,
    labels: Any,
    weights: Any,
    as_lists: Callable[[Any, Any], tuple[list[Any], list[Any]]] = examples,
) -> tuple[Any, Any]:
    """The items and the labels, each as often as its weight says. With no weights, they are as given."""
    if weights is None:
        return items, labels
    items, labels = as_lists(items, labels)
    copies = weight_array(weights, len(items))
    if (fractional := np.flatnonzero(copies % 1)).size:
        row = fractional[0]
        raise InputError(
            f"sample_weight must be whole numbers, and row {row} has {copies[row]:g}: pusu counts examples, "
            'which is what lets it forget and merge exactly. To balance the labels, use priors="uniform"; '
            "otherwise scale the weights and round them"
        )
    if copies.sum() > MOST_COPIES:
        raise InputError(f"sample_weight adds up to {copies.sum():,.0f}; the most is {MOST_COPIES:,}")
    times = copies.astype(np.int64).tolist()
    return list(_repeated(items, times)), list(_repeated(labels, times))


def weight_array(weights: Any, rows: int) -> ndarray:
    """One finite weight of at least 0 for each row. A single number is every row's."""
    try:
        array = np.asarray(list(weights) if isinstance(weights, Iterator) else weights, float)
    except (TypeError, ValueError):
        raise InputError("sample_weight must be numbers") from None
    if array.ndim and array.shape != (rows,):
        raise InputError(f"there are {rows:,} texts but sample_weight has the shape {array.shape}")
    array = np.broadcast_to(array, rows)
    if (bad := np.flatnonzero(~(np.isfinite(array) & (array >= 0)))).size:
        raise InputError(
            f"sample_weight must be finite and at least 0, and row {bad[0]} has {array[bad[0]]:g}"
        )
    return array


def _repeated(values: list[Any], times: list[int]) -> Iterator[Any]:
    return chain.from_iterable(map(repeat, values, times))
