import functools
import http.server
import threading

import pytest
from forums import GOOD, SITE, SITE_KEY, TOKEN, UNKNOWN, example_comments, put_on_list, served
from playwright.sync_api import expect

from pusu.moderation.queue import Queue

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script> &amp;'


@pytest.fixture
def server(forum):
    put_on_list(forum, "review", "refund", "退款")
    put_on_list(forum, "block", "casino")
    with served(forum.path) as server:
        yield server


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        yield page
        assert not faults


def post(server, *texts):
    for id, text in enumerate(texts):
        server.client.post("/v1/moderate", json={"id": id, "text": text}, headers=SITE).raise_for_status()


def sign_in(page, server, section="queue", token=TOKEN):
    page.goto(f"{server.url}/#{section}")
    page.get_by_label("Moderator's token").fill(token)
    page.keyboard.press("Enter")


def decisions(server):
    return {
        d["id"]: d["action"] for d in server.client.get("/v1/decisions", headers=SITE).json()["decisions"]
    }


def test_the_token_is_entered_once_even_behind_a_proxy_and_the_sites_key_will_not_do(page, server):
    page.set_extra_http_headers({"X-Forwarded-For": "203.0.113.9"})
    sign_in(page, server, token=SITE_KEY)
    expect(page.get_by_role("alert")).to_have_text("That is not the moderator's token.")
    sign_in(page, server)
    expect(page.get_by_text("Nothing is waiting.")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Moderator's token")).to_be_visible()
    assert page.evaluate("localStorage.length") == 0


def test_one_key_each_approves_rejects_and_undoes(page, server):
    post(server, "refund one", "refund two", "refund three")
    sign_in(page, server)
    shown = page.locator("#queue-view .text")
    expect(shown).to_have_count(3)
    page.keyboard.type("aru")
    expect(page.locator("#toast")).to_contain_text("Undone: refund two")
    expect(shown).to_have_text(["refund two", "refund three"])
    page.keyboard.type("jr")
    expect(page.locator("#lessons-count")).to_have_text("302")
    assert decisions(server) == {0: "pass", 1: "review", 2: "block"}


def test_a_key_held_down_decides_one_comment(page, server):
    post(server, "refund one", "refund two")
    sign_in(page, server)
    expect(page.locator(".comment")).to_have_count(2)
    for _ in range(3):
        page.keyboard.down("a")
    expect(page.locator("#toast")).to_contain_text("Approved")
    expect(page.locator(".comment")).to_have_count(1)


def test_a_decision_that_does_not_arrive_puts_the_comment_back(page, server):
    post(server, UNKNOWN)
    sign_in(page, server)
    expect(page.locator(".comment")).to_have_count(1)
    page.route("**/decision", lambda route: route.abort())
    page.keyboard.press("a")
    expect(page.locator("#toast")).to_have_text("pusu cannot be reached.")
    expect(page.locator(".comment .text")).to_have_text(UNKNOWN)


def test_a_wrong_block_is_restored_with_one_key(page, server):
    post(server, "The casino scene is the best in the film.")
    sign_in(page, server, "blocks")
    expect(page.locator("mark.phrase")).to_have_text("casino")
    page.keyboard.press("a")
    expect(page.get_by_text("No recent blocks.")).to_be_visible()
    assert decisions(server) == {0: "pass"}


def test_a_phone_shows_chinese_with_its_evidence_and_loads_nothing_from_elsewhere(page, server):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    post(server, "😀𠮷 退款，你这个白痴", "refund " + "w" * 300)
    sign_in(page, server)
    comment = page.locator(".comment").first
    expect(comment.locator(".text")).to_have_attribute("lang", "zh-Hans")
    expect(comment.locator("mark.phrase")).to_have_text("退款")
    assert "白痴" in "".join(comment.locator("mark.bad").all_text_contents())
    comment.get_by_role("button", name="Reject").click()
    expect(page.locator("#toast")).to_contain_text("Rejected")
    for section in ("Blocked", "Phrases", "Try", "Lessons", "Status", "Queue"):
        page.get_by_role("link", name=section).click()
        expect(page.get_by_role("heading", name=section, level=2)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert all(url.startswith(server.url) for url in requested)


def test_comments_labels_ids_and_phrases_stay_text(page, server, forum):
    forum.learn(MARKUP, MARKUP, id=MARKUP)
    put_on_list(forum, "review", MARKUP)
    server.client.post("/v1/moderate", json={"id": f"{MARKUP}2", "text": MARKUP}, headers=SITE)
    sign_in(page, server)
    for section in ("queue", "phrases", "lessons", "status"):
        page.locator(f"a[href='#{section}']").click()
        expect(page.locator(f"#{section}-view")).to_contain_text(MARKUP, use_inner_text=True)
    assert page.locator("main img, main script").count() == 0


def test_a_phrase_is_added_tried_and_removed(page, server):
    sign_in(page, server, "phrases")
    page.get_by_label("Phrases to block").fill("加微信\nfree money")
    page.keyboard.press("Enter")
    expect(page.locator("#block-list bdi")).to_have_text(["casino", "加微信", "free money"])
    page.get_by_label("Remove casino").click()
    page.get_by_role("link", name="Try").click()
    page.get_by_label("Text to try").press_sequentially("a casino: FREE money")
    expect(page.locator("#try-result mark.phrase")).to_have_text("FREE money")
    expect(page.locator("#try-result .tag")).to_have_text("block")


def test_a_lesson_is_found_relabelled_and_forgotten(page, server, forum):
    forum.learn(UNKNOWN, "ok", id="a/b")
    sign_in(page, server, "lessons")
    page.get_by_label("Search the lessons").fill("ζξψ")
    expect(page.locator("#lessons .text")).to_have_text([UNKNOWN])
    page.get_by_label("Label", exact=True).select_option("abusive")
    expect(page.locator("#toast")).to_have_text("Relabelled as abusive")
    assert forum.lesson("a/b").label == "abusive"
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Forget").click()
    expect(page.locator("#toast")).to_have_text("Forgotten.")
    assert forum.lesson("a/b") is None


def test_an_empty_filter_says_how_far_along_it_is_and_the_queue_refills(page, empty):
    Queue(empty).add_past(example_comments()[0])
    with served(empty.path) as server:
        sign_in(page, server)
        expect(page.locator("#learning")).to_contain_text("0 good and 0 bad")
        expect(page.locator(".comment")).to_have_count(10)
        page.keyboard.type("aar")
        expect(page.locator("#learning")).to_contain_text("2 good and 1 bad")
        expect(page.locator(".comment")).to_have_count(10)


def test_another_web_site_in_the_same_browser_can_neither_read_nor_write(page, server, forum, tmp_path):
    sign_in(page, server)
    expect(page.get_by_text("Nothing is waiting.")).to_be_visible()
    (tmp_path / "other").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "other")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    script = "([url, how]) => fetch(url, {credentials: 'include', ...how}).then(r => r.text(), () => '')"
    lesson = {"method": "POST", "mode": "no-cors", "body": '{"id": "x", "text": "a", "label": "ok"}'}
    verdict = {"method": "POST", "body": f'{{"text": "{GOOD}"}}'}
    for path, options in [("lessons", {}), ("lessons", lesson), ("classify", verdict)]:
        assert page.evaluate(script, [f"{server.url}/v1/{path}", options]) == ""
    assert forum.lesson("x") is None
    assert "frame-ancestors 'none'" in server.client.get("/").headers["Content-Security-Policy"]


def test_a_comment_with_no_text_says_so_and_can_be_decided(page, server):
    post(server, "")
    sign_in(page, server)
    shown = page.locator("#queue-view .text")
    assert "no text" in shown.evaluate("text => getComputedStyle(text, '::before').content")
    page.keyboard.type("a")
    expect(page.locator("#lessons-count")).to_have_text("301")
    assert decisions(server) == {0: "pass"}


def test_a_comment_that_goes_on_out_of_sight_says_so(page, server):
    post(server, "refund please", "refund" + "\n" * 50 + "cheap watches")
    sign_in(page, server)
    expect(page.locator(".comment .clipped")).to_contain_text(["cheap watches"])
    notes = page.locator(".comment .meta").evaluate_all(
        "all => all.map(meta => getComputedStyle(meta, '::before').content)"
    )
    assert ["goes on" in note for note in notes] == [False, True]


def test_a_pasted_list_may_be_longer_than_one_request_takes(page, server):
    sign_in(page, server, "phrases")
    page.get_by_label("Phrases to allow").evaluate(
        "(box, lines) => box.value = lines.join('\\n')", [f"w{n}" for n in range(1001)]
    )
    page.get_by_label("Phrases to allow").press("Enter")
    expect(page.locator("#allow-list li")).to_have_count(1001)
