import itertools
import random

import pytest
from support import ROOT, package, shared, text_set

import pusu

MARKUP = '</script><img src=x onerror="document.title=1"><b>&amp;'
SCREENS = {"desktop": {"width": 1280, "height": 900}, "phone": {"width": 375, "height": 740}}
LABEL_BOXES = (
    "labels => labels.map(label => label.getBBox()).map(b => [b.x, b.y, b.x + b.width, b.y + b.height])"
)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a result's report. It must be small, fit the screen, ask for nothing and raise nothing."""
    pages, troubles = [], []

    def opened(result, screen="desktop"):
        path = tmp_path / "report.html"
        result.report(path)
        assert path.stat().st_size < 2_000_000
        page = browser.new_page(viewport=SCREENS[screen], offline=True)
        pages.append(page)
        page.on("request", lambda request: request.url == path.as_uri() or troubles.append(request.url))
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda message: troubles.append(message.text))
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= SCREENS[screen]["width"]
        return page

    yield opened
    for page in pages:
        page.close()
    assert troubles == []


@pytest.fixture(scope="module")
def marked_up():
    reading = pusu.read(ROOT / "examples/comments.csv")
    texts = [
        f"{text} {MARKUP} {number}"[: 999 * (number % 3 == 0) or len(text)]
        for number, text in enumerate(reading.texts)
    ]
    labels = [MARKUP if label == "ok" else "辱骂" for label in reading.labels]
    return [*texts, f"你这个蠢货，废物，白痴。You stupid idiot. {MARKUP}"], [*labels, MARKUP]


@pytest.fixture(scope="module")
def comparisons():
    package("rjieba")
    feeds = shared("feeds")
    return {
        "apple": pusu.compare({"guardian": feeds / "guardian.rss", "macworld": feeds / "macworld.rss"}),
        "软件": pusu.compare({"论坛": feeds / "zh-v2ex.atom", "软件站": feeds / "zh-gb2312-softsea.rss"}),
        "awful": pusu.compare(*text_set("imdb", "train")),
    }


@pytest.mark.parametrize("screen", SCREENS)
def test_an_evaluation_shows_its_matrix_plots_words_and_mistakes(show, marked_up, screen):
    result = pusu.evaluate(*marked_up, flag="辱骂")
    page = show(result, screen)
    assert page.locator(".matrix tbody td").all_inner_texts() == [str(n) for n in result.confusion.flat]
    assert page.locator("#curves .curve").count() == 2
    assert page.locator("#reliability circle").count() == len(result.reliability)
    assert "you" in page.locator("#words .card", has_text="辱骂").inner_text()
    assert (
        "idiot"
        in page.locator("#mistakes .case", has_text="你这个蠢货，废物").locator("mark.for").all_inner_texts()
    )


@pytest.mark.parametrize("analysis", ["evaluate", "audit", "compare"])
def test_markup_in_texts_and_labels_stays_text(show, marked_up, analysis):
    package("rjieba")
    result = getattr(pusu, analysis)(*marked_up)
    page = show(result)
    if analysis == "compare":
        page.fill("#search", "onerror")
    assert (
        "<img src=x" in page.locator("#detail blockquote, .case .text", has_text="onerror").first.inner_text()
    )
    assert page.locator("img").count() == 0
    assert "<img" not in result._repr_html_()


@pytest.mark.parametrize("screen", SCREENS)
@pytest.mark.parametrize("word", ["apple", "软件", "awful"])
def test_a_comparison_has_labels_that_do_not_overlap_and_a_search(show, comparisons, word, screen):
    page = show(comparisons[word], screen)
    page.fill("#search", word.upper())
    assert page.locator("#detail h3").inner_text() == word
    assert page.locator("#detail blockquote mark").first.inner_text().lower() == word
    boxes = page.eval_on_selector_all("#scatter .label", LABEL_BOXES)
    assert len(boxes) >= 20
    for one, other in itertools.combinations(boxes, 2):
        assert one[2] <= other[0] or other[2] <= one[0] or one[3] <= other[1] or other[3] <= one[1]


def test_a_click_on_a_label_or_a_bar_shows_examples(show, comparisons):
    page = show(comparisons["apple"])
    for target in (page.locator("#scatter .label").nth(5), page.locator("button.bar .word").nth(27)):
        word = target.text_content()
        target.click()
        assert page.locator("#detail blockquote mark").first.inner_text().lower() == word
    page.fill("#search", "zzzz")
    assert "None of the" in page.locator("#detail").inner_text()


def test_with_three_groups_the_scatter_turns_to_the_one_chosen(show):
    page = show(
        pusu.compare({name: shared(f"feeds/{name}") for name in ("bio.rdf", "guardian.rss", "macworld.rss")})
    )
    page.select_option("#focus", index=2)
    assert "apple" in page.locator("#scatter .label.c2").all_text_contents()


@pytest.mark.parametrize("analysis", ["evaluate", "audit", "compare"])
def test_long_texts_and_many_long_labels_keep_a_report_small(show, analysis):
    rng = random.Random(0)
    vocabulary = [f"{'ü' * 30}{number}<<<" for number in range(2000)]
    texts = [" ".join(rng.choices(vocabulary, k=60)) for _ in range(320)]
    result = getattr(pusu, analysis)(texts, [f"{n % 32}{'<' * 500}" for n in range(320)])
    assert "largest" in show(result, "phone").locator("main").inner_text()
