"""Stop words, from a list, a file, or the built-in lists."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pusu.decoding import decode
from pusu.errors import OptionError

# Function words only. Negations stay out, since "not good" must not be read as "good".
BUILT_IN = {
    "english": """
        a an the this that these those some any each such
        i me my mine myself we us our ours ourselves you your yours yourself yourselves
        he him his himself she her hers herself it its itself they them their theirs themselves
        i'm i've i'll i'd we're we've you're you've you'll you'd he's she's it's they're they've
        that's there's who whom whose which what when where why how here there then
        am is are was were be been being have has had having do does did doing
        will would shall should can could may might
        and or so if as because while than also
        of in on at to for from by with about into onto over under through between during up out
    """,
    "chinese": """
        的 之 了 着 吗 呢 吧 啊 呀 啦 嘛 哦
        我 你 您 他 她 它 我们 你们 他们 她们 它们 咱们 自己
        这 那 这个 那个 这些 那些 这里 那里 这样 那样 其 此 什么 怎么 哪 谁 一个 一些
        是 在 和 与 及 以及 或 或者 而 而且 并且 也 就 都 又
        把 被 从 于 对于 关于 由于 为了 因为 所以 因此 如果 然后 于是
    """,
}


def resolve(spec: Any) -> list[str]:
    """The sorted words that a `stop_words` option stands for."""
    if isinstance(spec, str) and set(spec.split("+")) <= set(BUILT_IN):
        return sorted({word for name in spec.split("+") for word in BUILT_IN[name].split()})
    if isinstance(spec, str | os.PathLike):
        return sorted(_read(Path(spec).expanduser()))
    words = list(spec) if isinstance(spec, Iterable) else [spec]
    if not all(isinstance(word, str) for word in words):
        raise OptionError("stop_words must be a list of strings, a file's path, or 'english+chinese'")
    return sorted(set(words))


def _read(path: Path) -> set[str]:
    """Words are parted by line breaks, spaces or commas. A line that starts with "# " is a comment."""
    try:
        text = decode(path.read_bytes())
    except OSError as error:
        raise OptionError(
            f"cannot read the stop words in {path}: {error.strerror}. "
            "The built-in lists are english, chinese and english+chinese"
        ) from None
    words = set()
    for line in text.removeprefix("\ufeff").splitlines():
        if line.startswith("# "):
            continue
        for entry in line.split():
            if entry in (",", "，"):  # alone, a comma is itself a stop word
                words.add(entry)
            else:
                words.update(entry.replace("，", ",").split(","))
    return words - {""}
