import inspect
import re
from pkgutil import resolve_name

import pytest
import yaml

from nnexp.cli import main
from nnexp.config import DATASETS, default_values, flatten


@pytest.fixture
def shown(capsys):
    def run(command):
        assert main.run(command.split()) == 0
        return capsys.readouterr().out

    return run


def fits(text, n_lines):
    return len(lines := text.splitlines()) <= n_lines and max(map(len, lines)) <= 80


def test_help_fits_two_screens_and_names_every_key_and_command(shown):
    text = shown("--help")
    assert fits(text, 50)
    keys = {key for name in DATASETS for key in flatten(default_values(name))}
    assert {*keys, "params", *main.COMMANDS} <= set(re.findall(r"[\w.]+", text))


@pytest.mark.parametrize("dataset", ["file", "moons", "modular"])
def test_every_default_is_shown(shown, dataset):
    defaults = flatten(default_values(dataset))
    for key in ("dataset", "dataset.noise"):  # the noise depends on the set
        defaults.pop(key, None)
    assert yaml.safe_load(shown("--help keys")).items() >= defaults.items()


@pytest.mark.parametrize("command", main.COMMANDS)
def test_each_command_has_its_own_with_just_its_flags(shown, command):
    text = shown(f"{command} --help")
    assert text == shown(f"help {command}")
    assert text.startswith(f"python -m nnexp {command}")
    assert fits(text, 24)
    source = inspect.getsource(resolve_name(f"nnexp.cli.{main.COMMANDS[command]}"))
    flags = re.findall(r'add_argument\("(--[\w-]+)', source)
    assert set(re.findall(r"--[\w-]+", text)) == set(flags)
