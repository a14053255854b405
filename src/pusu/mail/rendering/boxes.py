"""Whether an element's box is out of sight: squeezed to nothing, clipped away, or moved off the page."""

from collections.abc import Mapping, Sequence

from pusu.mail.rendering.css_values import components, function_call, parse_length

SMALLEST_BOX = 6.0  # pixels; no line of text can be read through a narrower slit
FAR_BEFORE = -400.0  # pixels left of the page or above it
FAR_AFTER = 1500.0  # pixels to the right or down, where nobody scrolls

_SIZES = ("width", "max-width", "height", "max-height", "line-height", "block-size", "inline-size")
_OVERFLOWS = ("overflow", "overflow-x", "overflow-y")
_SHIFTS = ("margin", "margin-left", "margin-top", "padding-left", "padding-top", "text-indent", "translate")
_OFFSETS = ("left", "top", "right", "bottom", "inset")  # these move only an element that has a position
_POSITIONS = {"absolute", "fixed", "relative"}
_STRONGEST_BLUR = 4.0  # pixels

_EFFECTS = ("clip", "clip-path", "filter", "scale", "transform", "zoom")
_OTHERS = ("contain", "content-visibility", "letter-spacing", "mso-hide", "position", "z-index")
PROPERTIES = frozenset(_SIZES + _OVERFLOWS + _SHIFTS + _OFFSETS + _EFFECTS + _OTHERS)


class Box:
    """The declarations of one element. Each property has all its values, the strongest last."""

    def __init__(self, declared: Mapping[str, Sequence[str]], font_size: float) -> None:
        self._declared = declared
        self._font_size = font_size

    def is_out_of_sight(self, is_picture: bool) -> bool:
        """Whether nothing in the element can be read, whatever its children's styles are."""
        return (
            self._keyword("content-visibility") == "hidden"
            or self._keyword("mso-hide") == "all"
            or self._is_squeezed(is_picture)
            or self._is_clipped()
            or self._is_moved_away()
            or self._is_smeared()
        )

    def scale(self) -> float:
        """By how much the element is shrunk or enlarged, in the direction that suffers most."""
        scale = min(map(abs, self._lengths("scale", whole=1.0)), default=1.0)
        scale *= max(self._lengths("zoom", whole=1.0), default=1.0) or 1.0  # a zoom of 0 means none
        for name, arguments in self._functions("transform"):
            if name in ("scale", "scalex", "scaley", "scale3d"):
                scale *= min(map(abs, self._parsed(arguments[:2], whole=1.0)), default=1.0)
            elif name == "matrix" and len(numbers := self._parsed(arguments)) == 6:
                scale *= abs(numbers[0] * numbers[3] - numbers[1] * numbers[2])
            elif name in ("rotatex", "rotatey") and arguments in (["90deg"], ["-90deg"], ["270deg"]):
                scale = 0.0
        return scale

    def filter_opacity(self) -> float:
        """The opacity that `filter` gives."""
        opacity = 1.0
        for name, arguments in self._functions("filter"):
            if name == "opacity":
                opacity *= min([1.0, *self._parsed(arguments, whole=1.0)])
        return opacity

    def _is_squeezed(self, is_picture: bool) -> bool:
        overflows = {word for name in _OVERFLOWS for word in self._keyword(name).split()}
        contained = is_picture or self._keyword("contain") in ("paint", "strict", "content")
        if not contained and overflows.isdisjoint({"hidden", "clip", "scroll", "auto"}):
            return False
        sizes = [size for name in _SIZES if name != "line-height" for size in self._lengths(name)]
        return min(sizes, default=SMALLEST_BOX) < SMALLEST_BOX or (
            self._lengths("line-height") == [0] and not is_picture
        )

    def _is_clipped(self) -> bool:
        for name, arguments in self._functions("clip") + self._functions("clip-path"):
            lengths = self._parsed(arguments, whole=100.0)
            if not lengths:
                continue
            top, right, bottom, left = (lengths * 4)[:4]
            if name == "rect" and min(right - left, bottom - top) < SMALLEST_BOX:
                return True
            if name == "inset" and max(top + bottom, left + right) >= 99:
                return True
            if name in ("circle", "ellipse") and lengths[0] < SMALLEST_BOX:
                return True
            if name == "polygon" and min(len(set(lengths[::2])), len(set(lengths[1::2]))) < 2:
                return True
        return False

    def _is_moved_away(self) -> bool:
        shifts = [shift for name in _SHIFTS for shift in self._lengths(name)]
        for name, arguments in self._functions("transform"):
            if name.startswith("translate"):
                shifts += self._parsed(arguments, whole=-FAR_BEFORE)  # by half its own size centres a box
        if self._keyword("position") in _POSITIONS:
            shifts += [offset for name in _OFFSETS for offset in self._lengths(name)]
            if self._keyword("position") != "relative" and min(self._lengths("z-index"), default=0) < 0:
                return True
        return any(not FAR_BEFORE < shift < FAR_AFTER for shift in shifts)

    def _is_smeared(self) -> bool:
        blurs = [self._parsed(arguments) for name, arguments in self._functions("filter") if name == "blur"]
        if any(radius >= _STRONGEST_BLUR for blur in blurs for radius in blur):
            return True
        return any(spacing < -0.4 * self._font_size for spacing in self._lengths("letter-spacing"))

    def _keyword(self, name: str) -> str:
        return self._declared[name][-1] if name in self._declared else ""

    def _functions(self, name: str) -> list[tuple[str, list[str]]]:
        return [function_call(piece) for piece in components(self._keyword(name))]

    def _lengths(self, name: str, whole: float = FAR_AFTER / 2) -> list[float]:
        """The lengths in a property's strongest valid value."""
        for value in reversed(self._declared.get(name, ())):
            lengths = self._parsed(components(value), whole)
            if lengths or value in ("auto", "none", "normal", "initial", "unset", "inherit"):
                return lengths
        return []

    def _parsed(self, pieces: list[str], whole: float = FAR_AFTER / 2) -> list[float]:
        lengths = [parse_length(piece, self._font_size, whole) for piece in pieces]
        return [length for length in lengths if length is not None]
