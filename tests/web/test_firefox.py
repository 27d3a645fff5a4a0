"""Labelling by keyboard in an installed Firefox, driven through Mozilla's Marionette."""

import shutil
import time

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def firefox(tmp_path):
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        pytest.skip("This test needs `firefox-esr` or `firefox` on the PATH.")
    from marionette_driver.marionette import Marionette

    # With no names to look up, Firefox can reach only the address that it is given.
    driver = Marionette(
        bin=path,
        port=0,
        headless=True,
        gecko_log=str(tmp_path / "firefox.log"),
        prefs={"network.dns.disabled": True},
    )
    try:
        driver.start_session()
        yield driver
    finally:
        driver.cleanup()


def test_labelling_by_keyboard(project, served, firefox, labels_in):
    from marionette_driver import Wait
    from marionette_driver.keys import Keys

    def text(selector):
        return firefox.execute_script(
            "return document.querySelector(arguments[0])?.textContent ?? ''", [selector]
        )

    def until(condition):
        return Wait(firefox, timeout=90).until(lambda _: condition())

    def press(keys):
        firefox.actions.sequence("key", "keyboard").send_keys(keys).perform()

    def answer(keys):
        """Answer the row on screen, later than a double press would, and return its id."""
        title = until(lambda: text("main .card:not([aria-busy]) h1"))
        time.sleep(0.65)
        press(keys)
        until(lambda: text("main .card:not([aria-busy]) h1") != title)
        return title.removeprefix("Row ")

    firefox.navigate(served.url)
    given = {answer("1"): "low", answer("2"): "high"}
    answer(Keys.ARROW_RIGHT)
    slip = answer("1")
    press(Keys.ARROW_LEFT)
    until(lambda: text("main .card:not([aria-busy]) h1") == f"Row {slip}")
    given[answer("/hi" + Keys.ENTER)] = "high"
    rare = answer("rare" + Keys.ARROW_DOWN + Keys.ENTER)
    until(lambda: "4 of 200 rows labelled, 1 skipped" in text("main"))
    assert labels_in(project.path) == {**given, rare: "rare"}
    assert given[slip] == "high"

    keyboard = firefox.actions.sequence("key", "keyboard")
    keyboard.key_down(Keys.ALT).send_keys("r").key_up(Keys.ALT).perform()
    until(lambda: text(".rows b") == f"Row {rare}")
    press(Keys.ARROW_DOWN + Keys.ENTER)
    until(lambda: text("dialog h2") == f"Row {rare}")
    press("1")
    until(lambda: text(".rows .chip") == "low")
    assert labels_in(project.path) == {**given, rare: "low"}
