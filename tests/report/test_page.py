"""The report in a real browser."""

from copy import copy
from dataclasses import replace
from itertools import chain
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from studies import run

import nnexp
from nnexp.colours import VERDICTS
from nnexp.report.page import write_report

pytestmark = pytest.mark.slow

MARKUP = "</script><img src=x onerror=alert(1)>"
LINES = "#curves .panels > div:first-child .mark-line path"


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    def write(sweep):
        sweep = run(sweep) if isinstance(sweep, str) else sweep
        return write_report(sweep, tmp_path_factory.mktemp("page"), figures=False)

    return write


@pytest.fixture(scope="module")
def moons():
    return run("-m dataset=moons dataset.noise=0.1,0.3 width=1,4,64 repeats=2 epochs=40")


def drawn(page):
    page.wait_for_selector("body[aria-busy=false]")


def open_page(page, path):
    troubles = []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on(
        "request", lambda it: it.url.startswith(("data:", path.as_uri())) or troubles.append(it)
    )
    page.goto(path.as_uri())
    drawn(page)
    assert troubles == []


def names_shown(page):
    labels = page.locator("#verdicts tbody:visible label").all_inner_texts()
    return [label.replace("★ winner", "").strip() for label in labels]


def test_table_sorts_and_filters_and_ticked_rows_are_drawn(page, write, moons):
    open_page(page, write(moons))
    page.get_by_role("button", name="Validation").press("Enter")
    best_first = sorted(moons.entries, key=lambda entry: -entry.result.average("val_score"))
    assert names_shown(page) == [entry.name for entry in best_first]
    page.locator("#filters").get_by_label("Verdict").select_option("underfit")
    assert names_shown(page) == [e.name for e in best_first if e.verdict.label == "underfit"] != []
    page.locator("#filters").get_by_label("Verdict").select_option("")
    page.locator("#filters").get_by_label("width").select_option("64")
    assert len(names_shown(page)) == 2

    page.get_by_role("button", name="Untick all").click()
    page.get_by_role("checkbox").first.press("Space")
    drawn(page)
    assert page.locator(LINES).count() == 2
    page.locator("#curves svg").first.hover()
    tooltip = page.locator("#vg-tooltip-element td.value")
    tooltip.first.wait_for()
    name, side, epoch, loss = tooltip.all_inner_texts()
    assert name == names_shown(page)[0]
    (entry,) = [entry for entry in moons.entries if entry.name == name]
    curve = entry.result.mean["train_loss" if side == "training" else "val_loss"]
    assert float(loss) == pytest.approx(curve[int(epoch) - 1], rel=1e-3)


def test_slider_and_play_move_the_boundary_through_the_epochs(page, write, moons):
    open_page(page, write(moons))
    picture = "document.querySelector('#fit image').href.baseVal"  # it loads after the text
    last = page.evaluate(picture)
    page.get_by_role("slider").press("Home")
    page.locator("#fit").get_by_text("epoch 1", exact=True).first.wait_for()
    page.wait_for_function(f"last => {picture}.startsWith('data:') && {picture} != last", arg=last)
    page.get_by_role("button", name="Play").click()
    page.locator("#fit").get_by_text("epoch 40").first.wait_for()
    page.wait_for_function(f"last => {picture} == last", arg=last)


def test_each_data_setting_has_its_own_winner_and_facts(page, write, moons):
    open_page(page, write(moons))
    cards = page.locator(".answer").all_text_contents()
    for card, entry in zip(cards, moons.winners, strict=True):
        assert f"Winner: {entry.name}" in card
        assert f"{np.mean(moons.references_for(entry)[0].scores):.3f}" in card
    assert page.locator("tbody td:nth-child(2)").all_inner_texts().count("1") == 2


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_phone_shows_verdicts_and_legible_labels(page, write, moons, scheme):
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme=scheme)
    open_page(page, write(moons))
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    edges = "all => all.map(each => each.getBoundingClientRect().right)"
    assert max(page.eval_on_selector_all(".chip, svg", edges)) <= 390
    label = page.locator("#curves .role-axis-label text").first
    assert label.bounding_box()["height"] >= 10
    is_bright = int(label.get_attribute("fill")[1:3], 16) > 128
    assert is_bright == (scheme == "dark")


def test_page_says_what_was_understood_and_users_text_stays_text(page, write, here):
    x = np.random.default_rng(0).normal(size=(90, 2))
    labels = np.select([x[:, 0] > 0.5, x[:, 1] > 0], [MARKUP, "猫" * 30], "猫" * 31)
    table = pd.DataFrame({"id": range(90), MARKUP: x[:, 0], "b": x[:, 1], "pet": labels})
    table.to_csv("t.csv", index=False)
    sweep = run("dataset.path=t.csv epochs=3")
    open_page(page, write(sweep))
    page.get_by_text("The data, with").click()
    card = page.locator(".answer").inner_text()
    assert all(note in card for note in sweep.entries[0].trial.dataset.notes)
    assert "predicting pet" in card
    assert page.locator("img").count() == 0
    rows = page.locator("[data-kind=mistakes] .role-axis-label").nth(1).locator("text")
    assert len(set(rows.all_text_contents())) == 3


def test_one_huge_loss_leaves_room_for_the_others_and_divergence_is_said(page, write):
    open_page(page, write("-m learning_rate=0.003,1 epochs=20 repeats=1"))
    heights = page.eval_on_selector_all(LINES, "all => all.map(line => line.getBBox().height)")
    assert heights[0] > 20
    open_page(page, write("-m dataset=diabetes optimizer=sgd learning_rate=100,1000"))
    assert "2 of 2 configurations diverged." in page.locator(".answer").inner_text()


@pytest.mark.slow
def test_page_of_2000_configurations_is_small_and_draws_any_row(page, write):
    sweep = run("-m dataset=moons width=2,8 epochs=400 repeats=1")
    many = [replace(copy(sweep.entries[1]), winner=None, playback=None) for _ in range(1998)]
    path = write(replace(sweep, entries=[*sweep.entries, *many]))
    assert path.stat().st_size < 15_000_000
    open_page(page, path)
    n_before = page.locator(LINES).count()
    page.get_by_role("button", name="Show all 2000").click()
    page.locator("input[type=checkbox]").last.check()
    drawn(page)
    assert page.locator("#legend li").count() == n_before / 2 + 1


@pytest.mark.parametrize(
    ("target", "labels", "shown"),
    [
        ("y", ["\x1b[31mred", "constructor", "if"], ["\\x1b[31mred", "constructor", "if"]),
        ("$\\xi$ (nm)", None, ["actual $\\xi$ (nm)"]),
    ],
)
def test_names_stay_text_in_the_files_and_on_the_page(page, here, target, labels, shown):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(90, 2)), columns=['\\u "a"\\', "b\uffff"])
    table[target] = labels * 30 if labels else rng.normal(size=90)
    path = nnexp.sweep(table, epochs=2, repeats=1, tracking=False).report("out")
    open_page(page, path.absolute())
    texts = [ElementTree.parse(svg).getroot().itertext() for svg in here.glob("out/figures/*.svg")]
    for drawn_texts in (chain(*texts), page.locator("svg text").all_text_contents()):
        assert {*shown, '\\u "a"\\', "b\\uffff"} <= {text.strip() for text in drawn_texts}


def test_first_screen_has_the_winners_figures_and_the_curves(page, write, moons):
    page.set_viewport_size({"width": 1280, "height": 800})
    open_page(page, write(moons))
    boxes = [chart.bounding_box() for chart in page.locator("#curves svg").all()]
    assert len(boxes) == 2
    assert all(box["y"] + box["height"] <= 800 for box in boxes)
    entry = moons.winners[0]
    assert page.locator(".score b").first.inner_text() == f"{entry.winner.test_score:.3f}"
    bars = page.locator(".bars").first.locator("li")
    for other in moons.references_for(entry):
        bar = bars.filter(has_text=other.name).locator(".bar")
        assert f"{np.mean(other.scores):.1%}" in bar.get_attribute("style")

    assert not any(it.verdict.reason in page.inner_text("main") for it in moons.entries)
    page.locator("#verdicts summary").first.click()
    assert moons.entries[0].verdict.reason in page.inner_text("main")


def test_a_verdicts_colour_is_only_on_curves_with_that_verdict(page, write, moons):
    open_page(page, write(moons))
    for box, entry in zip(page.get_by_role("checkbox").all(), moons.entries, strict=True):
        page.get_by_role("button", name="Untick all").click()
        drawn(page)
        box.check()
        drawn(page)
        assert page.locator(LINES).first.get_attribute("stroke") == VERDICTS[entry.verdict.label]
    for box in page.get_by_role("checkbox").all():
        box.check()
    drawn(page)
    strokes = {line.get_attribute("stroke") for line in page.locator(LINES).all()}
    assert len(strokes) == len(moons.entries)
    assert strokes & {*VERDICTS.values()} == {VERDICTS[it.verdict.label] for it in moons.entries}


def test_controls_agree_with_the_page_after_back(page, write, moons):
    open_page(page, write(moons))
    page.get_by_role("button", name="Untick all").click()
    page.get_by_role("checkbox").first.check()
    page.locator("#filters").get_by_label("width").select_option("64")
    page.goto("about:blank")
    page.go_back()
    drawn(page)
    is_filtered = page.locator("#filters").get_by_label("width").input_value() == "64"
    assert len(names_shown(page)) == (2 if is_filtered else 6)
    assert page.locator("input:checked").count() == page.locator("#legend li").count()


def test_table_hides_rows_only_behind_a_button(page, write, moons):
    many = [replace(entry, winner=None) for entry in moons.entries * 5]
    open_page(page, write(replace(moons, entries=[*moons.entries, *many])))
    page.get_by_role("button", name="Show all 36").click()
    assert len(names_shown(page)) == 36
    scrolls = "all => all.some(it => getComputedStyle(it).overflowY == 'auto')"
    assert not page.eval_on_selector_all("main *", scrolls)


def test_right_to_left_classes_stand_beside_their_own_recalls(page, write, here):
    rng = np.random.default_rng(0)
    labels = rng.choice(["قطة", "كلب", "طائر"], 300, p=[0.6, 0.3, 0.1])
    x = (labels == "قطة") + rng.normal(0, 0.3, 300)
    pd.DataFrame({"x": x, "pet": labels}).to_csv("t.csv", index=False)
    sweep = run("dataset.path=t.csv epochs=30 repeats=1")
    open_page(page, write(sweep))
    found = sweep.winners[0].winner.held_out
    recalls = np.diag(found["counts"]) / np.sum(found["counts"], axis=1)
    n_answered = np.sum(found["counts"], axis=0)
    for at, (name, recall) in enumerate(zip(found["classes"], recalls, strict=True)):
        precision = ""
        if n_answered[at]:
            precision = f" (precision {found['counts'][at][at] / n_answered[at]:.2f})"
        row = page.locator(".bars li", has_text=name)
        label, number = row.locator("bdi"), row.locator(".n")
        assert number.inner_text() == f"{recall:.2f}{precision}"
        assert label.bounding_box()["y"] == pytest.approx(number.bounding_box()["y"], abs=5)
        assert f"\u2068{name}\u2069" in page.locator(".more").text_content()


def test_long_names_leave_room_for_the_boundary_and_stay_apart(page, write, here):
    x = np.random.default_rng(0).normal(size=(120, 2))
    ends = ["churned after price rise", "stayed after price rise", "stayed after complaint"]
    labels = [f"Customer {ends[at]}" for at in np.digitize(x[:, 0], [-0.5, 0.5])]
    pd.DataFrame({"a" * 90: x[:, 0], "b" * 90: x[:, 1], "k": labels}).to_csv("t.csv", index=False)
    open_page(page, write("-m dataset.path=t.csv width=2,3,4,5 epochs=3 repeats=1"))
    assert page.locator("#fit image").first.bounding_box()["width"] > 180
    chart = page.locator("#fit svg").first
    for end in ends:
        box, frame = chart.locator("text", has_text=end).bounding_box(), chart.bounding_box()
        assert box["x"] + box["width"] <= frame["x"] + frame["width"]


def test_a_huge_loss_runs_along_the_top_with_its_size(page, write, moons):
    first, *others = moons.entries
    blown_up = {"val_loss": [0.7] * 3 + [2.33e8] * 37, "train_loss": [0.7] * 40}
    result = replace(first.result, mean=first.result.mean | blown_up, diverged_at=[41])
    open_page(page, write(replace(moons, entries=[replace(first, result=result), *others])))
    page.get_by_role("checkbox").first.check()
    drawn(page)
    assert page.locator("#curves").get_by_text("up to 233,000,000").count() == 1
    tops = page.eval_on_selector_all(LINES, "all => all.map(line => line.getBBox().y)")
    assert min(tops) == pytest.approx(0, abs=1)


def test_a_dot_marks_where_each_run_ends(page, write):
    open_page(page, write("-m dataset=iris epochs=5,10,20 repeats=1"))
    dots = "#curves .panels > div:first-child .mark-symbol.role-mark path[opacity='1']"
    places = page.eval_on_selector_all(dots, "all => all.map(dot => dot.__data__.datum.epoch)")
    assert places == [20, 20, 10, 10, 5, 5]  # the shortest is drawn last, on top


def test_a_row_of_many_columns_says_why_it_has_no_boundary(page, write):
    open_page(page, write("-m dataset=moons,wine epochs=3 repeats=1"))
    page.get_by_role("checkbox", name="dataset=wine").check()
    drawn(page)
    assert "one or two columns" in page.inner_text("#missing")


def test_a_date_as_the_input_has_dates_on_its_axis(tmp_path):
    days = pd.date_range("2020-01-01", periods=300)
    table = pd.DataFrame({"day": days, "y": np.sin(np.arange(300) / 40)})
    nnexp.sweep(table, epochs=3, repeats=1, references="none", tracking=False).report(tmp_path)
    texts = ElementTree.parse(tmp_path / "figures/fits.svg").getroot().itertext()
    assert any(text.startswith("2020-0") for text in texts)
