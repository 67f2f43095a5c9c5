"""The documentation's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from studies import trials_of

from nnexp.config import default_values

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NEEDS_MORE = re.compile(
    r"dataset\.path|hydra/|search|mine|\.\.\.|--|nnexp (ui|list|report|predict|export|compare)"
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.slow
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "name",
    [
        "README.md",
        "docs/estimators.md",
        "docs/python.md",
        "docs/mathematics.md",
        "docs/other-estimators.md",
        "docs/own-parts.md",
    ],
)
def test_python_examples_run(name, here):
    examples, names = blocks(ROOT / name, "python"), {}
    assert examples
    for example in examples:
        exec(example, names)


@pytest.mark.slow
def test_sweep_commands_are_valid():
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [
        line for line in lines if line.startswith("python -m nnexp") and not NEEDS_MORE.search(line)
    ]
    assert len(commands) > 12
    for command in commands:
        assert trials_of(shlex.join(shlex.split(command, comments=True)[3:]))


def test_links_lead_to_files():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)


def test_every_key_is_documented():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    config = default_values("file")
    keys = [
        *config.keys() - {"tracking"},
        *(f"dataset.{key}" for key in config["dataset"].keys() - {"name"}),
    ]
    assert [key for key in keys if f"`{key}`" not in text] == []
