"""MLflow's UI in a browser. These hold all that nnexp assumes of its undocumented state."""

import re
import signal
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pandas as pd
import pytest
from command import (
    client_of,
    free_port,
    is_listening,
    mlflow_server,
    nnexp,
    runs_in,
    started,
    words,
)
from playwright.sync_api import expect
from sklearn.datasets import load_iris

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)

WIDTHS = [8, 16, 100]  # as text, they sort the other way round
MARKUP = ["**bold** _a_ `b`", "<b>tag</b></p> &amp;", "[link](page) :smile: @ada"]


@pytest.fixture
def page(page):
    page.set_viewport_size({"width": 1440, "height": 900})
    page.set_default_timeout(60_000)
    return page


def listed(page):
    return page.locator(".ag-cell a[href*='/runs/']")


def expect_order(page, names):
    """By their place on the screen, since the table does not reorder its elements."""
    shown = """names => JSON.stringify(names) == JSON.stringify(
        [...document.querySelectorAll('.ag-cell a[href*="/runs/"]')]
        .sort((a, b) => a.getBoundingClientRect().y - b.getBoundingClientRect().y)
        .map(link => link.textContent))"""
    page.wait_for_function(shown, arg=names)


def expect_comparison(page):
    expect(page.get_by_text("★ Winner:")).to_be_in_viewport()
    expect(page.get_by_text("loss/train vs loss/val")).to_be_in_viewport()


def follow(page, link):
    with page.expect_popup() as opened:
        page.get_by_role("link", name=link, exact=True).click()
    return opened.value


def winner_among(runs):
    (winner,) = [run for run in runs if "winner" in run.data.tags]
    return winner


def wine(widths):
    return [f"dataset=wine learning_rate=0.01 width={width}" for width in widths]


class TestOwnServer:
    @pytest.fixture(scope="class")
    @staticmethod
    def folder(tmp_path_factory):
        folder = tmp_path_factory.mktemp("ui")
        (folder / "flask.py").write_text("raise SystemExit('not the library')")
        swept = "dataset=wine,iris learning_rate=0.01,0.00001 width=8,16,100"
        nnexp(folder, "dataset=xor epochs=5 repeats=2")
        nnexp(folder, f"-m {swept} epochs=30 repeats=2")
        return folder

    @pytest.fixture(scope="class")
    @staticmethod
    def address(folder):
        port = free_port()
        with started(folder, words(f"ui --no-browser --port {port}")) as ui:
            yield next(line for line in ui.stdout if line.startswith("http://127.0.0.1")).strip()
            ui.send_signal(signal.SIGINT)
            assert ui.wait(60) == 0
            assert not is_listening(port)

    @pytest.fixture
    def runs(self, folder):
        return [run for run in runs_in(folder) if run.data.params["dataset"] == "wine"]

    def test_first_screen_marks_the_winner_and_tells_runs_apart(self, page, address, runs):
        page.goto(address)
        expect_comparison(page)
        winner = winner_among(runs).info.run_name
        expect(page.get_by_text("★ Winner:")).to_contain_text(winner.removeprefix("dataset=wine "))
        expect(listed(page)).to_have_count(6)
        expect(page.locator(".ag-row[row-index='0'] a")).to_have_text(winner)
        starred = """() => [...document.querySelectorAll('.ag-cell a')]
            .filter(link => getComputedStyle(link, '::before').content.includes('★'))
            .map(link => link.textContent).join()"""
        assert page.wait_for_function(starred).json_value() == winner
        is_cut = "it => it.scrollWidth > it.clientWidth || it.scrollHeight > it.clientHeight"
        assert not any(name.evaluate(is_cut) for name in listed(page).locator("span").all())

        page.wait_for_function("document.querySelectorAll('.js-line').length >= 24")
        chart = page.locator(".js-plotly-plot").first
        lines = chart.locator(".js-line").evaluate_all(
            "all => all.map(line => [line.style.stroke, line.style.strokeDasharray])"
        )
        assert len({colour for colour, _ in lines}) == 6
        assert len(set(map(tuple, lines))) == 12
        expect(chart.locator(".point")).to_have_count(0)

        page.set_viewport_size({"width": 1900, "height": 2400})
        expect(page.get_by_text("swept/width vs. summary/val_score")).to_be_visible()
        expect(page.get_by_role("cell", name=re.compile(r"\d ★ winner"))).to_be_visible()

    def test_no_winner_is_named_over_another_sweeps_runs(self, page, address, folder):
        (older,) = [run for run in runs_in(folder) if run.data.params["dataset"] == "xor"]
        page.goto(re.sub(r"(?<=viewStateShareKey=)[^&]+", older.data.tags["sweep"], address))
        page.get_by_role("button", name="Override saved view").click()
        page.get_by_role("link", name="Compare the latest sweep").evaluate(
            "it => location.href = it.href"
        )
        expect(page.get_by_text("wine · ★ Winner:")).to_be_visible()
        page.get_by_role("button", name="Exit shared view").click()
        expect(listed(page)).to_have_count(1)
        expect(page.get_by_text("wine · ★ Winner:")).to_have_count(0)

    def test_back_and_reload_keep_the_comparison(self, page, address):
        page.goto(address)
        expect_comparison(page)
        listed(page).first.click()
        expect(page.get_by_text("About this run")).to_be_visible()
        page.go_back()
        expect_comparison(page)
        page.reload()
        expect_comparison(page)
        expect(listed(page)).to_have_count(6)

    def test_numbers_sort_and_filter_and_back_keeps_that(self, page, address):
        page.goto(address.replace("=CHART", "=TABLE"))
        search = page.get_by_test_id("search-box")
        expect(search).to_have_value(re.compile("tags.sweep"))
        search.fill(f"{search.input_value()} and metrics.`swept/learning_rate` > 0.001")
        search.press("Enter")
        expect(listed(page)).to_have_count(3)
        header = page.get_by_role("columnheader", name="swept/width").first
        header.get_by_text("swept/width").click()
        expect_order(page, wine(WIDTHS[::-1]))
        header.get_by_text("swept/width").click()
        expect_order(page, wine(WIDTHS))

        listed(page).first.click()
        expect(page.get_by_text("About this run")).to_be_visible()
        for come_back in (page.go_back, page.reload):
            come_back()
            expect(header).to_be_visible()
            expect_order(page, wine(WIDTHS))

    @pytest.mark.parametrize("path", ["/", "/ajax-api/2.0/mlflow/experiments/get?experiment_id=1"])
    def test_server_still_refuses_another_sites_name(self, address, path):
        for host, status in {"localhost": 200, "other.invalid": 403}.items():
            with closing(HTTPConnection(urlsplit(address).netloc)) as connection:
                connection.request("GET", path, headers={"Host": host})
                assert connection.getresponse().status == status

    def test_an_older_sweep_has_its_own_report_and_its_winner_says_whose_it_is(
        self, page, address, folder
    ):
        (older,) = [run for run in runs_in(folder) if run.data.params["dataset"] == "xor"]
        sweep, its_report = older.data.tags["sweep"], re.compile(older.info.run_id)
        page.goto(re.sub("(?<=ShareKey=)[^&]+", sweep, address))
        expect(page.get_by_text("★ Winner:")).to_contain_text(f"sweep {sweep}")
        expect(follow(page, "Open this sweep's report")).to_have_url(its_report)
        page.get_by_role("button", name="Exit shared view").click()
        expect(follow(page, "Open the latest report")).not_to_have_url(its_report)

    def test_verdicts_group(self, page, address, runs):
        page.goto(address)
        expect_comparison(page)
        page.get_by_role("button", name="Group by").click()
        page.get_by_role("menuitemcheckbox", name="verdict", exact=True).click()
        for verdict in {run.data.tags["verdict"] for run in runs}:
            expect(page.get_by_text(f"Group: {verdict}")).to_be_visible()

    def test_views_menu_names_each_data_set_and_back_returns(self, page, address):
        page.goto(address)
        page.get_by_role("button", name="wine: dataset=wine,iris learning_rate=").click()
        page.get_by_text("iris: dataset=wine,iris learning_rate=").click()
        expect(page.get_by_role("gridcell", name="★ winner")).to_be_visible()
        expect(listed(page)).to_have_text([re.compile("dataset=iris")] * 6)
        page.go_back()
        expect(page.get_by_text("wine · ★ Winner:")).to_be_visible()
        expect(listed(page)).to_have_text([re.compile("dataset=wine")] * 6)
        expect(listed(follow(page, "all runs"))).to_have_count(12)


def test_store_behind_a_plain_server(page, tmp_path):
    X, y = (each[:125] for each in load_iris(return_X_y=True))  # uneven classes get their recalls
    pd.DataFrame(X).add_prefix("x").assign(y=[MARKUP[it] for it in y]).to_csv(
        tmp_path / "__rows__.csv", index=False
    )
    port = free_port()
    uri = f"http://127.0.0.1:{port}"
    with mlflow_server(tmp_path, port):
        data = "dataset=file dataset.path=__rows__.csv metric=log_loss"
        nnexp(tmp_path, f"-m {data} width=8,16,100 epochs=30 repeats=2 tracking.uri={uri}")
        runs = sorted(runs_in(uri), key=lambda run: run.data.metrics["summary/val_score"])
        winner = winner_among(runs)
        script = "<body><script>document.write('The script' + ' ran.')</script>"
        client_of(uri).log_text(winner.info.run_id, script, "report.html")

        page.goto(nnexp(tmp_path, f"ui --no-browser tracking.uri={uri}").stdout.strip())
        page.locator("[data-component-id='mlflow.assistant.chat_panel.close']").click()
        expect_comparison(page)
        expect(page.get_by_text("lower is better")).to_be_attached()
        runs.remove(winner)
        expect_order(page, [run.info.run_name for run in [winner, *runs]])
        page.get_by_role("button", name="Override saved view").click()  # as the manual says
        page.get_by_role("link", name=winner.info.run_name).click()

        expect(page.get_by_text("Why it won:")).to_be_in_viewport()
        page.get_by_text("Show more").click()
        for label in MARKUP:
            expect(page.get_by_text("Recall:")).to_contain_text(label)
        expect(page.get_by_text("Next:")).to_contain_text("__rows__.csv")
        expect(page.get_by_text(winner.info.run_id, exact=True)).to_be_in_viewport(ratio=1)
        report = follow(page, "Open the report").frame_locator("iframe")
        expect(report.get_by_text("The script ran.")).to_be_visible()
        expect_comparison(follow(page, "Compare the sweep"))
        page.go_back()
        expect_comparison(page)
