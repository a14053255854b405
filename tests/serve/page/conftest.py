import pytest
from forums import put_on_list
from review_pages import site_of


@pytest.fixture
def site(forum, browser):
    put_on_list(forum, "review", "refund", "退款")
    put_on_list(forum, "block", "casino")
    with site_of(forum, browser) as site:
        yield site
