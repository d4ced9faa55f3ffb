import shutil

import pytest

from tests.play.browsing import ON_CI

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture(scope="module")
def browser():
    if not (CHROMIUM or ON_CI):
        pytest.skip("no Chromium: `make browser` installs it")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    context, faults = browser.new_context(viewport={"width": 1100, "height": 760}), []
    context.on("weberror", lambda error: faults.append(error.error))
    context.set_default_timeout(20_000)
    ours = ("http://127.0.0.1", "blob:", "file:")
    context.on("request", lambda request: request.url.startswith(ours) or faults.append(request))
    yield context.new_page()
    context.close()
    assert not faults
