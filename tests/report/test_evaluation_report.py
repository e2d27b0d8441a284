import pytest

from axlebox.report import write_evaluation_report
from axlebox.report.figures.scores import confusion_figure
from tests.report.results import evaluation


@pytest.fixture
def report(tmp_path):
    def text(**changes):
        write_evaluation_report(evaluation(**changes), tmp_path / "report.html")
        return (tmp_path / "report.html").read_text(encoding="utf-8").partition("</main>")[0]

    return text


def test_it_gives_accuracy_interval_split_and_origin_and_lists_mistakes_first(report):
    text = report()
    for words in ("91.7%", "95% interval 64.6% to 98.5%", "4 groups in 4 folds", "on simulated data"):
        assert words in text
    assert text.index("3.csv") < text.index("0.csv")
    assert "down to chance" not in text


def test_a_leaky_split_and_a_score_like_chance_are_called_so(report):
    text = report(split="shuffled-windows", accuracy_interval=(0.2, 0.9), notes=("Few groups.",))
    for words in ("tested on recordings that it had learnt from", "down to chance", "Few groups."):
        assert words in text


def test_confusion_is_shaded_by_share_of_the_true_label():
    (heatmap,) = confusion_figure([[3, 1], [0, 0]], ["a", "b"], "Windows").data
    assert heatmap["z"].tolist() == [[0.75, 0.25], [0, 0]]
