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
from nnexp.report.page import write_report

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
    cards = page.locator(".answer").all_inner_texts()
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
    card = page.locator(".answer").inner_text()
    assert all(note in card for note in sweep.entries[0].trial.dataset.notes)
    assert "predicting pet" in card
    assert page.locator("img").count() == 0
    rows = page.locator("[data-kind=mistakes] .role-axis-label").last.locator("text")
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
