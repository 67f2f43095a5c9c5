import subprocess
import sys

SCENE = """
import subprocess, sys
from nnexp.cli.interruption import kill_children

def start(*program):
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    process = subprocess.Popen([sys.executable, "-c", *program], **pipes)
    process.stdout.readline()
    return process

echo = "print(flush=True); print(input())"
launcher = "import subprocess, sys; subprocess.run([sys.executable, '-c', sys.argv[1]])"
spared, other = start(launcher, echo), start(launcher, echo)
kill_children(sparing=spared.pid)
print([process.communicate("alive")[0].strip() for process in (spared, other)])
"""


def test_sparing_a_launcher_spares_the_python_that_it_started():
    """In a venv on Windows, `python.exe` is such a launcher."""
    answers = subprocess.check_output([sys.executable, "-c", SCENE], text=True)
    assert answers.strip() == "['alive', '']"
