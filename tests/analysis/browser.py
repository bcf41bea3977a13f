"""A report in headless Chromium, cut off from the network."""

import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

DRIVER = shutil.which("chromedriver")
_PATIENCE = 60  # Only a fault waits this long.
_FLAGS = (
    "--headless=new",
    "--no-sandbox",  # CI runs as root.
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1400,900",
)


def start_chromium():
    options = webdriver.ChromeOptions()
    for flag in _FLAGS:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Given a driver's path, Selenium downloads nothing.
    return webdriver.Chrome(options, Service(DRIVER))


class Page:
    def __init__(self, driver, path, address="", framed=False):
        self.driver = driver
        driver.get("about:blank")
        driver.get(f"{path.resolve().as_uri()}#{address}")
        if framed:
            driver.switch_to.frame(0)
        self.wait(lambda: self.all("main > *"))

    def wait(self, condition):
        return WebDriverWait(self.driver, _PATIENCE, 0.05).until(lambda _: condition())

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def each(self, selector, expression):
        """Evaluate a JavaScript expression of `x` for each element."""
        code = f"return [...document.querySelectorAll(arguments[0])].map((x) => {expression})"
        return self.driver.execute_script(code, selector)

    def texts(self, selector):
        return self.each(selector, "x.textContent")

    def column(self, key):
        return self.texts(f'#board tbody [data-key="{key}"]')

    def teachers(self):
        return self.texts("#board tbody th > :is(span, a)")

    def go(self, view):
        self.one(f"#view-{view}").click()

    def choose(self, menu, text):
        Select(self.one(f"#{menu}")).options[self.texts(f"#{menu} option").index(text)].click()

    def pictures(self, selector):
        return self.each(selector, "x.toDataURL()")
