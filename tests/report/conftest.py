from tests.report.browser import browser, page  # noqa: F401
