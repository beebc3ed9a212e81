"""Headless Chromium on the page, and a `weft demo` to serve it."""
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from places import WEFT
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException, TimeoutException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

PATIENCE = 90
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--window-size=1440,1040",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextmanager
def demo(*words: str | Path) -> Iterator[dict[str, str]]:
    """Gives `page`, `api` and `token`."""
    with subprocess.Popen([WEFT, "demo", "--json", "--serve", *words], stdout=subprocess.PIPE, text=True) as process:
        try:
            text = ""
            for line in process.stdout or ():
                text += line
                if line == "}\n":
                    if "page" in (report := json.loads(text)):
                        break
                    text = ""
            else:
                raise RuntimeError(f"the demo exited with {process.wait()}")
            yield report
        finally:
            process.terminate()


class Browser(webdriver.Chrome):
    def __init__(self) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium") or "chromium"
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        super().__init__(service=Service(shutil.which("chromedriver") or "chromedriver"), options=options)
        self.set_script_timeout(PATIENCE)

    def visit(self, url: str) -> None:
        """Loads it afresh, and waits for the map."""
        self.get("about:blank")
        self.get_log("browser")
        self.get(url)
        self.until(lambda: self.text("#shape"), "the map")

    def until(self, done: Any, what: str) -> Any:
        """The page is live, so an element may be replaced between two steps."""
        try:
            return WebDriverWait(self, PATIENCE, 0.05, [StaleElementReferenceException]).until(lambda _: done())
        except TimeoutException:
            raise TimeoutError(f"waited for {what}\n{self.text('body')}\n{self.get_log('browser')}") from None

    def text(self, selector: str) -> str:
        return self.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText).join('\\n')", selector)

    def expect(self, selector: str, wanted: str) -> None:
        self.until(lambda: wanted in self.text(selector), f"{wanted!r} in {selector}")

    def press(self, label: str) -> None:
        """Clicks the link or button with that text."""
        path = f"//*[self::a or self::button][normalize-space()='{label}'][not(ancestor::*[@hidden])]"
        self.until(lambda: self.find_element(By.XPATH, path).click() is None, label)

    def type(self, *keys: str) -> None:
        webdriver.ActionChains(self).send_keys(*keys).perform()

    def evaluate(self, expression: str) -> Any:
        """With the page's `state`, and its `Scene`."""
        return self.execute_script(f"""return Promise.all([import("./page/state.js"), import("./page/scene.js")])
            .then(([{{state}}, {{Scene}}]) => {expression})""")

    def script_errors(self) -> list[str]:
        """Exceptions and breaches of the Content-Security-Policy; a refused request is neither."""
        return [entry["message"] for entry in self.get_log("browser") if entry["source"] != "network"]
