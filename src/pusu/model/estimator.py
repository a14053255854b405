"""scikit-learn's conventions for an estimator's parameters, without importing scikit-learn."""

from dataclasses import fields
from typing import Any, Self

from pusu.errors import OptionError
from pusu.model.options import Options

DEFAULTS = {field.name: field.default for field in fields(Options)}


class Estimator:
    """Parameters are kept as they were given, as attributes, and checked when they are used."""

    _estimator_type = "classifier"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in DEFAULTS}

    def set_params(self, **params: Any) -> Self:
        """The new values take effect at the next `fit`, `partial_fit`, `forget` or `tune`."""
        for name, value in params.items():
            if name not in DEFAULTS:
                raise OptionError(f"there is no option {name!r}; the options are {', '.join(DEFAULTS)}")
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        changed = (f"{n}={v!r:.80}" for n, v in self.get_params().items() if repr(v) != repr(DEFAULTS[n]))
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags  # only scikit-learn calls this

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(one_d_array=True, string=True, dict=True, categorical=True, allow_nan=True),
        )
