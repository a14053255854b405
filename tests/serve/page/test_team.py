"""Two moderators at once, on slow links; and signing in and out."""

import functools
import http.server
import threading

from forums import GOOD, SITE_KEY, example_comments
from playwright.sync_api import expect
from review_pages import saved, selected, settled, texts

from pusu.moderation.access_keys import Keys
from pusu.moderation.deciding import decide


def test_two_moderators_on_slow_links_share_the_queue_and_no_key_is_refused(site):
    site.post(*(f"refund: {text}" for text in example_comments()[0][:12]))
    ann, bo = site.open(name="ann", latency=400), site.open(name="bo", latency=400)
    for page in (ann, bo):
        expect(texts(page)).to_have_count(6)
    assert not set(texts(ann).all_text_contents()) & set(texts(bo).all_text_contents())
    for _ in range(4):
        ann.keyboard.press("a")
        bo.keyboard.press("r")
    for page in (ann, bo):
        saved(page)
        expect(page.locator("#queue-count")).to_have_text("4")
        expect(page.locator("#toast.error")).to_be_hidden()
    assert site.filter.teachers() == {"ann": 4, "bo": 4}


def test_the_page_follows_others_decisions_edits_and_deletions(site):
    site.post("refund one", "refund two", "refund three", "refund four")
    page = site.open(name="ann", latency=400)
    expect(texts(page)).to_have_count(4)
    decide(site.filter, 1, "block", by="bo")
    site.post("refund, edited", first_id=1)
    site.queue.withdraw(2)
    # The key comes just as the comment that it was meant for goes.
    page.evaluate("""() => new Promise((resolve) => new MutationObserver((_, observer) => {
        observer.disconnect();
        resolve(document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "a", bubbles: true})));
    }).observe(document.querySelector(".comments"), {childList: true}))""")
    expect(texts(page)).to_have_text(["refund four", "refund, edited"])
    saved(page)
    assert site.actions() == {0: "block"}


def test_a_latecomer_and_an_undo_are_told_who_decided_what(site):
    site.post("refund one", "refund two")
    ann, bo = site.open(name="ann", latency=400), site.open("lessons", name="bo", latency=400)
    expect(texts(ann)).to_have_count(2)
    ann.keyboard.press("a")
    saved(ann)
    bo.get_by_label("Search the lessons").fill("refund one")
    expect(bo.locator("#lessons .text")).to_have_text(["refund one"])
    bo.get_by_label("Label", exact=True).select_option("abusive")
    expect(bo.locator("#toast")).to_contain_text("The site will hear of it.")
    ann.keyboard.press("u")
    expect(ann.locator("#toast")).to_contain_text("bo has rejected it, as “abusive”")
    expect(selected(ann)).to_have_text("refund two")
    ann.route("**/v1/queue?*", lambda route: route.abort())
    ann.wait_for_function("() => !document.getElementById('offline').hidden")
    decide(site.filter, 2, "block", by="bo")
    settled(ann)
    ann.keyboard.press("a")
    expect(ann.locator("#toast")).to_contain_text("Not saved: “refund two”. bo has rejected it")
    assert site.actions() == {0: "block", 1: "block"}


def test_signing_out_signs_out_every_tab(site):
    first = site.open()
    second = first.context.new_page()
    second.goto(site.url)
    expect(second.get_by_text("Nothing is waiting.")).to_be_visible()
    first.get_by_role("button", name="Sign out").click()
    for page in (second, first):
        expect(page.get_by_label("Moderator's token")).to_be_visible()
    assert second.evaluate("localStorage.length") == 0


def test_a_sites_key_will_not_do_and_a_revoked_one_stops_at_once_even_behind_a_proxy(site):
    page, keys = site.page(extra_http_headers={"X-Forwarded-For": "203.0.113.9"}), Keys(site.filter.ledger)
    site.sign_in(page, token=SITE_KEY)
    expect(page.locator("#sign-in-error")).to_have_text("That is not a moderator's token.")
    site.sign_in(page, token=keys.make("ann", "moderator"))
    expect(page.locator("#my-name")).to_have_text("ann")
    keys.revoke("ann")
    expect(page.get_by_label("Moderator's token")).to_be_visible()


def test_another_web_site_in_the_same_browser_can_neither_read_nor_write(site, tmp_path):
    page = site.open()
    assert "frame-ancestors 'none'" in page.request.get(site.url).headers["content-security-policy"]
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
        assert page.evaluate(script, [f"{site.url}/v1/{path}", options]) == ""
    assert site.filter.lesson("x") is None
