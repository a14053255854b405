"""A server in a thread, and browsers signed in to it, for the tests of the review page."""

import socket
import threading
from contextlib import ExitStack, closing, contextmanager

import uvicorn
from forums import SITE_KEY, TOKEN, told
from playwright.sync_api import expect

from pusu.moderation.access_keys import Keys
from pusu.moderation.queue import Queue
from pusu.serve.http.access import Access
from pusu.serve.http.app import create_app

PATIENCE = 30_000  # milliseconds, on a busy machine
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}

expect.set_options(timeout=PATIENCE)


class Site:
    """A served filter: its `url` and `queue`, and `open` for a browser of one's own."""

    def __init__(self, url, queue, browser, stack):
        self.url, self.queue, self.filter = url, queue, queue.filter
        self._browser, self._stack = browser, stack
        self.faults = []

    def post(self, *texts, first_id=0):
        for id, text in enumerate(texts, first_id):
            self.queue.moderate(id, text)

    def actions(self):
        return {id: action for id, action, _ in told(self.queue)}

    def page(self, **options):
        context = self._stack.enter_context(self._browser.new_context(**options))
        context.set_default_timeout(PATIENCE)
        context.on("weberror", lambda fault: self.faults.append(fault.error))
        return context.new_page()

    def open(self, section="queue", name=None, latency=0, **options):
        """A page that is signed in, as the owner or as a new moderator, perhaps across a slow link."""
        page = self.page(**options)
        self.sign_in(page, section, Keys(self.filter.ledger).make(name, "moderator") if name else TOKEN)
        expect(page.locator(f"#{section}-view")).to_be_visible()
        if latency:
            link = {
                "offline": False,
                "latency": latency,
                "downloadThroughput": 50_000,
                "uploadThroughput": 20_000,
            }
            session = page.context.new_cdp_session(page)
            session.send("Network.enable")
            session.send("Network.emulateNetworkConditions", link)
        return page

    def sign_in(self, page, section="queue", token=TOKEN):
        page.goto(f"{self.url}/#{section}")
        page.locator("#token").fill(token)
        page.keyboard.press("Enter")


@contextmanager
def site_of(forum, browser):
    with closing(Queue(forum)) as queue, socket.create_server(("127.0.0.1", 0)) as listener:
        app = create_app(queue, Access(TOKEN, SITE_KEY, True, Keys(forum.ledger)))
        server = uvicorn.Server(uvicorn.Config(app, lifespan="off", ws="none", log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with ExitStack() as stack:
                site = Site(f"http://127.0.0.1:{listener.getsockname()[1]}", queue, browser, stack)
                yield site
                assert not site.faults
        finally:
            server.should_exit = True
            thread.join()


def texts(page):
    return page.locator("section:not([hidden]) .comment .text")


def selected(page):
    return page.locator("section:not([hidden]) .comment[aria-current] .text")


def saved(page):
    """Wait until the page has nothing left to send."""
    page.wait_for_function("() => outbox.letters.length === 0")


def settled(page):
    """Wait as a reader would after the list has changed, since the page takes no decision before."""
    page.wait_for_timeout(750)
