"""A headless Chromium, and a review page to drive with it."""

import os
import shutil
import subprocess
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait
from support import FIFC

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --window-size=1280,900"""


def start_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*FLAGS.split(), *(["--no-sandbox"] if is_root else [])]:
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


@contextmanager
def review_command(*arguments):
    """The running `fifc review --web`, and the address that it prints."""
    command = [*FIFC, "review", "--web", "--no-open", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


class Tab:
    """What a user does and sees, by keyboard alone."""

    def __init__(self, browser, address):
        self.browser = browser
        browser.get(address)

    def press(self, *keys):
        for key in keys:
            chain = ActionChains(self.browser)
            if len(key) == 1 and key.isupper():
                chain.key_down(Keys.SHIFT).send_keys(key).key_up(Keys.SHIFT).perform()
            else:
                chain.send_keys(key).perform()
            self.wait(lambda: self.script("return document.body.ariaBusy !== 'true'"))

    def text(self, selector):
        return " ".join(" ".join(self.texts(selector)).split())

    def texts(self, selector):
        found = "[...document.querySelectorAll(arguments[0])]"
        return self.script(f"return {found}.map(each => each.innerText)", selector)

    @property
    def row(self):
        return int(self.text("#detail h2").removeprefix("Row "))

    def script(self, *arguments):
        return self.browser.execute_script(*arguments)

    def wait(self, condition):
        return WebDriverWait(self.browser, 60, 0.02).until(lambda _: condition())

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
