"""Each rule, on made-up scores."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from nnexp.verdicts.comparing import paired
from nnexp.verdicts.differences import Difference, Scale, margin, p_value
from nnexp.verdicts.evidence import Evidence, Remedy
from nnexp.verdicts.rules import RULES, is_settled, judge
from nnexp.verdicts.winner import Candidate, choose

SCALE = Scale(baseline=0.5, n_rows=400)
WOBBLE = np.array([0.004, -0.004, 0.002, -0.002, 0])


def around(score):
    return [score] * 5 if score == 1 else (score + WOBBLE).tolist()


def evidence(train, val, *remedies, scale=SCALE, **more):
    train, val = (it if isinstance(it, list) else around(it) for it in (train, val))
    return Evidence(scale, train, val, remedies, **more)


def remedy(cause, score, name="", **changes):
    merits = score if isinstance(score, list) else around(score)
    return Remedy(cause, changes or {"key": cause}, merits, name)


HALF, ALL = remedy("data", 0.76, train_size=0.5), remedy("data", 0.88, train_size=None)
BOOSTING = remedy(None, 0.92, estimator="boosting")
CASES = [
    ("diverged", "diverged", None, evidence([], [])),
    ("a_remedy_helps", "underfit", "capacity", evidence(0.8, 0.79, remedy("capacity", 0.9))),
    ("a_remedy_helps", "overfit", "overtrained", evidence(1, 0.8, remedy("overtrained", 0.86))),
    ("a_remedy_helps", "overfit", "epochs", evidence(1, 0.6, remedy("epochs", 0.9))),
    ("a_remedy_helps", "overfit", "data", evidence(1, 0.94, remedy("capacity", 0.99))),
    ("unstable", "underfit", "stalled", evidence(0.7, 0.7, is_unstable=True)),
    ("a_remedy_narrows_the_gap", "overfit", "data", evidence(1, 0.8, remedy("data", 0.815))),
    ("too_few_rows", "overfit", "data", evidence(1, 0.8, other_rows=HALF)),
    ("too_few_rows", "overfit", "data", evidence(1, 0.8, other_rows=ALL)),
    ("a_gap", "overfit", None, evidence(1, 0.8, other_rows=HALF, reference=BOOSTING)),
    ("a_gap", "overfit", None, evidence(1, 0.76, other_rows=HALF)),
    ("a_gap", "overfit", None, evidence(1, 0.45, remedy("data", 0.5))),
    ("outdone", "underfit", None, evidence(0.8, 0.8, rival=remedy(None, 0.9, "other"))),
    ("outdone", "underfit", None, evidence(0.8, 0.8, reference=BOOSTING, is_network=False)),
    (
        "outdone",
        "inconclusive",
        None,
        evidence(0.823, 0.775, rival=remedy(None, 0.805), was_tried=False),
    ),
    ("good", "good", None, evidence(0.8, 0.8, reference=BOOSTING, was_tried=False)),
    ("outdone", "overfit", None, evidence(1, 0.96, rival=remedy(None, 0.99), was_tried=False)),
    ("no_skill", "inconclusive", None, evidence(0.47, 0.45, remedy("capacity", 0.5))),
    (
        "doubtful_gain",
        "inconclusive",
        None,
        evidence(0.8, 0.8, remedy("epochs", [0.9, 0.9, 0.84, 0.74, 0.76])),
    ),
    ("doubtful_gap", "inconclusive", None, evidence(1, [1, 1, 1, 0.8, 0.8])),
    ("fails_on_test", "inconclusive", None, evidence(0.9, 0.9, fails_on_test=True)),
    ("good", "good", None, evidence(0.9, 0.89, remedy("epochs", 0.9))),
    ("good", "good", None, evidence(0.8, 0.8, reference=BOOSTING)),
    ("good", "good", None, evidence(1, [1, 1, 1, 0.97, 0.97])),
]


@pytest.mark.parametrize(("rule", "label", "cause", "case"), CASES, ids=[it[0] for it in CASES])
def test_rule(rule, label, cause, case):
    finding = judge(case)
    assert (finding.rule, finding.label, finding.cause) == (rule, label, cause)


def test_every_rule_has_a_case():
    assert {rule.__name__ for rule in RULES} == {case[0] for case in CASES}


def test_every_training_row_right_is_never_underfit():
    rng = np.random.default_rng(0)
    causes = ["drift", "imbalance", "epochs", "stalled", "capacity", "overtrained", "data"]
    for _ in range(500):
        val, better, rival = (list(rng.uniform(0.5, 1) + rng.normal(0, 0.02, 5)) for _ in range(3))
        flags = dict(zip(["was_tried", "is_unstable"], rng.random(2) < 0.5, strict=True))
        case = evidence(
            1, val, remedy(rng.choice(causes), better), rival=remedy(None, rival), **flags
        )
        assert judge(case).label != "underfit"


def test_of_like_gains_the_simpler_cause_is_named():
    longer = remedy("epochs", 0.895)
    assert judge(evidence(0.8, 0.8, remedy("capacity", 0.9), longer)).advice == longer


def test_only_a_measured_gain_is_advised():
    assert judge(evidence(1, 0.8, remedy("data", 0.815))).advice is None
    assert judge(evidence(0.8, 0.8, remedy("capacity", 0.9, "in the sweep"))).advice is None
    assert judge(evidence(1, 0.8, other_rows=HALF)).advice is None
    assert judge(evidence(1, 0.8, other_rows=ALL)).advice == ALL


def test_a_winner_is_offered_the_other_model_unless_a_remedy_does_as_well():
    def advice(score, is_winner=True):
        more = {"reference": BOOSTING, "is_winner": is_winner}
        return judge(evidence(0.8, 0.8, remedy("epochs", score), **more)).advice

    assert advice(0.85) == BOOSTING
    assert advice(0.915).cause == advice(0.85, is_winner=False).cause == "epochs"


def test_a_remedy_for_an_own_part_comes_before_another_model():
    rate = remedy("stalled", 0.85, learning_rate=0.003)
    more = {"reference": BOOSTING, "is_winner": True, "own_parts": ["optimizer"]}
    assert judge(evidence(0.6, 0.6, rate, **more)).advice == rate


def test_wrong_labels_are_allowed_for_in_the_gap():
    memorising = evidence(0.85, 0.85, rival=remedy(None, 0.95), label_noise=0.3)
    assert judge(memorising).label == "overfit"
    assert judge(evidence(0.66, 0.9, label_noise=0.3)).label == "good"


def test_thresholds_follow_the_unit():
    errors = Scale(baseline=-1000, n_rows=400, unit=1000, perfect=0, is_share=False, n_classes=0)
    train, val = [-400.0] * 5, list(-405 + 100 * WOBBLE)
    for gained, label in ((5, "good"), (100, "underfit")):
        better = remedy("epochs", [it + gained for it in val])
        assert judge(evidence(train, val, better, scale=errors)).label == label


def test_nothing_is_tried_where_there_is_no_room_or_a_neighbour_takes_it():
    best = remedy("capacity", 0.9, "larger")
    assert is_settled(evidence(0.9, 0.89, rival=best))
    assert is_settled(evidence(0.8, 0.8, best, rival=best))
    assert not is_settled(evidence(0.8, 0.8, rival=best))


def test_overlapping_repeats_show_less_than_separate_ones():
    values = [0.03, 0.01, 0.02, 0.005, 0.025]
    alone = Difference(values)
    assert p_value(alone.mean, alone.error, 4) == pytest.approx(stats.ttest_1samp(values, 0).pvalue)
    low, _ = stats.ttest_1samp(values, 0).confidence_interval()
    assert alone.mean - margin(alone.error, 4, 0.05) == pytest.approx(low)
    assert p_value(alone.mean, alone.error, 4) < 0.05
    assert not paired(values, [0] * 5, SCALE).is_shown


def test_one_repeat_shows_nothing():
    assert not paired([0.99], [0.6], SCALE).is_shown


def test_repeats_on_the_same_validation_rows_cannot_vouch_for_those_rows():
    own_rows = replace(SCALE, n_rows=50, overlap=0)
    assert not paired(around(0.84), [0.8] * 5, own_rows).is_shown


@pytest.mark.parametrize(
    ("behind", "spread", "size", "prefers_small", "expected"),
    [
        (0.003, 0, 10, True, "small"),
        (0.02, 0, 10, True, "large"),
        (0.003, 0.03, 10, True, "large"),
        (0.003, 0, 10, False, "large"),
        (0.003, 0, None, True, "large"),
        (-0.001, 0, None, True, "small"),
    ],
)
def test_winner_is_the_smallest_network_that_is_shown_to_be_as_good(
    behind, spread, size, prefers_small, expected
):
    small = Candidate(list(0.9 - behind + spread * np.array([1, -1, 1, -1, 0])), 0.1, size)
    at = choose([Candidate([0.9] * 5, 0.1, 1000), small], SCALE, prefers_small=prefers_small)
    assert ["large", "small"][at] == expected
