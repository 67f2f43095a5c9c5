import json
import subprocess
import sys

import pytest

from nnexp import shell

ON_WINDOWS = {
    "-m": "-m",
    r"dataset.path=C:\data\été.csv": r"dataset.path=C:\data\été.csv",
    "hidden=1,2,3": 'hidden="1,2,3"',
    "width=[8,4],[2]": 'width="[8,4],[2]"',
    "dataset.target='R&D (a|b) <^>;'": "dataset.target=\"'R&D (a|b) <^>;'\"",
    'dataset.target="a & b"': 'dataset.target="""a & b"""',
    "tracking.experiment=${dataset.name}": 'tracking.experiment=$"{dataset.name}"',
    "dataset.path=%PATH%.csv": 'dataset.path=%"PATH"%".csv"',
    "hydra.sweep.dir=my runs\\": 'hydra.sweep.dir="my runs"\\',
    "my studies": '"my studies"',
    r"C:\100% ML": r'C:\100%" ML"',
    "": '""',
}


def test_this_systems_shell_hands_on_the_same_words():
    program = "import json, sys; print(json.dumps(sys.argv[1:]))"
    command = shell.join([sys.executable, "-c", program, *ON_WINDOWS])
    assert json.loads(subprocess.check_output(command, shell=True)) == list(ON_WINDOWS)


@pytest.mark.parametrize(("word", "spelling"), ON_WINDOWS.items())
def test_spelling_that_cmd_and_powershell_share(word, spelling, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        command = shell.join(["python", word])
    assert command == f"python {spelling}"
