"""Report files as a browser shows them."""

from axlebox.report import write_diagnosis_report, write_evaluation_report
from tests.report.browser import draw_all, fits_the_screen
from tests.report.results import MARKUP, diagnosis, evaluation, measurement


def test_a_wheel_report_draws_offline_and_only_what_is_in_view(page, tmp_path):
    wheels = [measurement("1L", 38.0, flats=[(32.0, 120.0)]), *(measurement(f"{n}R") for n in range(1, 64))]
    write_diagnosis_report(diagnosis(*wheels, file=MARKUP), tmp_path / "report.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())

    assert page.inner_text(".banner .headline") == "Wheel 1L needs the lathe."
    assert MARKUP in page.inner_text(".subtitle")
    page.click("a:text-is('1L')")
    page.wait_for_selector("#wheel-0 .plot >> text=flat 32 mm")
    page.wait_for_selector("#wheel-0 .plot >> text=action 35 dB")
    assert page.locator(".plot").count() == 5 * 64 + 1
    assert page.locator(".js-plotly-plot").count() <= 6
    assert fits_the_screen(page)
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [page.url.partition("#")[0]]


def test_labels_stay_text_inside_plots_and_printing_draws_them_all(page, tmp_path):
    write_evaluation_report(evaluation(labels=(MARKUP, "<b>b</b>", "10")), tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    draw_all(page)

    assert page.locator(".xtick text").all_text_contents()[:3] == [MARKUP, "<b>b</b>", "10"]
    assert page.locator(".legendtext").first.text_content() == f"{MARKUP} (area 0.930)"
    assert page.locator(".heatmap-label").all_text_contents()[:3] == ["3", "1", "0"]
    assert page.locator("img, main a").count() == 0
