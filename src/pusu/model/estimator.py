"""What `Classifier` and `Tagger` share: scikit-learn's parameters, and the lock around what was trained."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

from pusu.errors import NotFittedError, OptionError
from pusu.model.bases import open_base
from pusu.model.options import Options
from pusu.threads import SharedLock

DEFAULTS = {field.name: field.default for field in fields(Options)}


class HasOptions(Protocol):
    """What an estimator needs of its trained model."""

    options: Options

    def set_options(self, options: Options) -> None:
        """Take up other options, or raise and change nothing."""


Trained = TypeVar("Trained", bound=HasOptions)


class Estimator(Generic[Trained]):
    """Parameters are kept as they were given, as attributes.

    One that is set after training is taken up when the model is next used. It is not taken up at once, since
    scikit-learn sets any parameter on a trained model before it fits it anew.
    """

    _defaults: ClassVar[dict[str, Any]] = DEFAULTS  # of the options that this kind of estimator takes

    def __init__(self) -> None:
        self.metadata: dict[str, Any] = {}  # anything that JSON can hold; it is saved with the model
        self._trained: Trained | None = None
        self._lock = SharedLock()
        self._pending: frozenset[str] = frozenset()  # the parameters that the trained model has not taken up

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        if name in self._defaults:
            self._pending |= {name}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options by name, as they were given."""
        return {name: getattr(self, name) for name in self._defaults}

    def set_params(self, **params: Any) -> Self:
        """Change options. A trained model follows them from its next use on, or says why it cannot."""
        for name in params:
            if name not in self._defaults:
                raise OptionError(f"there is no option {name!r}; the options are {', '.join(self._defaults)}")
        if self._trained is not None:
            self._with_pending(self._trained.options, **params)  # a senseless value changes nothing
        for name, value in params.items():
            setattr(self, name, value)
        return self

    @property
    def options(self) -> Options:
        """The options, checked and in their plain form."""
        if self._trained is None:
            return self._fresh_options()
        with self.reading() as trained:
            return trained.options

    @contextmanager
    def reading(self) -> Iterator[Trained]:
        """The trained model, which does not change until the block ends. For pusu's other parts."""
        self._take_up_parameters()
        with self._lock:
            yield self._require_trained()

    @contextmanager
    def changing(self) -> Iterator[Trained]:
        """The trained model, which no other thread uses until the block ends. For pusu's other parts."""
        self._take_up_parameters()
        with self._lock.alone():
            yield self._require_trained()

    def __repr__(self) -> str:
        changed = [
            f"{name}={value!r:.80}"
            for name, value in self.get_params().items()
            if repr(value) != repr(self._defaults[name])
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_clone__(self) -> Self:
        """scikit-learn's own way would copy an encoder, and make a base forget all it had learned."""
        return type(self)(**self.get_params())

    def __sklearn_is_fitted__(self) -> bool:
        return self._trained is not None

    def _require_trained(self) -> Trained:
        if self._trained is None:
            raise NotFittedError(
                f"this {type(self).__name__} has learned nothing yet: call fit() or partial_fit() first"
            )
        return self._trained

    def _fresh_options(self) -> Options:
        """The options of a model that is trained now, with its base as that is now."""
        return _with_open_base(Options(**self.get_params()))

    def _hold(self, trained: Trained) -> None:
        """Replace the trained model with one that was made under the present parameters."""
        with self._lock.alone():
            self._trained, self._pending = trained, frozenset()

    def _take_up_parameters(self) -> None:
        if self._pending and self._trained is not None:
            with self._lock.alone():
                pending = self._pending
                self._trained.set_options(self._with_pending(self._trained.options))
                self._pending -= pending

    def _with_pending(self, options: Options, **others: Any) -> Options:
        """Only what was set is checked again, since a file of stop words would be read again."""
        return _with_open_base(
            replace(options, **{name: getattr(self, name) for name in self._pending} | others)
        )


def _with_open_base(options: Options) -> Options:
    return options if options.base is None else replace(options, base=open_base(options.base))
