"""A simulation's scores, intervals and verdicts, against known answers."""

import re
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from actboost.simulation import Simulation
from actboost.simulation.compare import compare
from actboost.simulation.results import Design
from actboost.simulation.scoring import scoring_for
from actboost.tasks import get_task

score = scoring_for(get_task("class")).score

DESIGN = Design(500, 200, "of 2 classes", 50, 10, "accuracy")
SLOW = np.array([0.60, 0.65, 0.70, 0.75, 0.80])
FAST = np.array([0.60, 0.81, 0.85, 0.87, 0.88])


def result(curves, trials=8):
    rng = np.random.default_rng(0)
    luck = rng.normal(0, 0.03, (trials, 1))
    scores = {
        name: curve + luck - luck.mean() + rng.normal(0, 0.002, (trials, 5))
        for name, curve in curves.items()
    }
    return Simulation(scores, DESIGN, None)


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("seed", range(5))
def test_metrics_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth, guess = rng.choice([0, 1, 3], 40), rng.integers(0, 5, 40)
    assert score("accuracy", truth, guess) == pytest.approx(metrics.accuracy_score(truth, guess))
    balanced = metrics.balanced_accuracy_score(truth, guess)
    assert score("balanced-accuracy", truth, guess) == pytest.approx(balanced)
    f1 = metrics.f1_score(truth, guess, labels=[0, 1, 3], average="macro")
    assert score("macro-f1", truth, guess) == pytest.approx(f1)


def test_the_gain_has_the_paired_t_interval():
    a, b = np.random.default_rng(0).random((2, 7, 3))
    weights = np.array([10, 40, 30]) / 80  # Trapezoids over 10, 20 and 50 labels.
    expected = stats.ttest_rel(a @ weights, b @ weights).confidence_interval()
    found = compare(a, b, np.array([10, 20, 50]))
    assert (found.low, found.high) == pytest.approx(tuple(expected))


def test_equal_strategies_rarely_show_a_gain():
    draws = np.random.default_rng(0).normal(0.8, 0.05, (400, 2, 5, 5))
    claims = sum(compare(a, b, DESIGN.n_labels).is_gain for a, b in draws)
    assert claims <= stats.binom.ppf(0.9999, 400, 0.025)


def test_a_gain_comes_with_the_labels_saved():
    found = result({"auto": FAST, "random": SLOW})
    auto, random = found.summary.iter_rows(named=True)
    assert (auto["verdict"], auto["labels_saved"], random["verdict"]) == ("gain", 30, "baseline")
    assert auto["gain"] == pytest.approx(0.1175, abs=0.002)
    assert "with 20 labels, where random needs 50" in str(found)
    assert "no gain" not in str(found)


def test_a_baseline_that_levels_off_is_not_charged_for_the_whole_budget():
    level = np.array([0.6, 0.7, 0.81, 0.81, 0.8])
    assert result({"auto": FAST, "random": level}).summary["labels_saved"][0] == 10


@pytest.mark.parametrize(
    ("curve", "trials"), [(SLOW, 8), (SLOW - 0.05, 8), (FAST, 1)], ids=["same", "worse", "once"]
)
def test_no_gain_is_said_plainly(curve, trials):
    found = result({"auto": curve, "random": SLOW}, trials)
    assert found.summary.row(0)[-2:] == (None, "no gain")
    for text in (str(found), found._repr_html_()):
        assert "no gain" in text
        assert not re.search(r"\bnan\b", re.sub('src="[^"]*"', "", text))


def test_the_curves_come_as_a_table():
    found = result({"auto": FAST, "random": SLOW})
    curves = found.curves.filter(strategy="auto")
    assert curves["labels"].to_list() == [10, 20, 30, 40, 50]
    low, high = stats.ttest_1samp(found.scores["auto"], 0).confidence_interval()
    np.testing.assert_allclose(curves.select("low", "high").to_numpy().T, [low, high])


def test_the_report_stands_alone_and_keeps_names_as_text(tmp_path):
    name = "<script>$x^$ é"
    result({name: FAST, "random": SLOW}).save_report(tmp_path / "r.html", title="<b>mine")
    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((tmp_path / "r.html").read_text(encoding="utf-8"))
    assert not {"script", "b", "link"} & {tag for tag, _ in tags}
    assert [a["src"][:18] for _, a in tags if "src" in a] == ["data:image/svg+xml"] * 2
    assert {name, "<b>mine"} <= set(texts)
