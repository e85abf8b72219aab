"""A short run of the fuzzer in `fuzz/`. Its audit hook and timer need a process of their own."""

import subprocess
import sys

from support import ROOT

PLANTED = """
import subprocess, sys
from agentcf import DataError
from tests.fuzz.watch import Watch

def refuse(text): raise DataError(text)
def loop(text):
    while True: pass
def hide(text):
    try: eval(text)
    except NameError: pass

watch = Watch(0.1)
for read in (len, refuse, int, loop, hide, lambda text: subprocess.run([sys.executable, "-SIc", ""])):
    print(watch.run(read, "a + b")[0])
"""


def python(*words):
    return subprocess.run([sys.executable, *words], cwd=ROOT, capture_output=True, text=True)


def test_the_fuzzer_notices_each_kind_of_fault():
    assert python("-c", PLANTED).stdout.split() == ["accepted", "refused", "crash", "hang", "execution", "execution"]


def test_every_reader_accepts_or_refuses_whatever_it_is_given():
    done = python("-m", "tests.fuzz", "--inputs", "12")
    assert done.returncode == 0, done.stderr
    rows = [line.split() for line in done.stdout.splitlines()[1:]]
    assert all(int(refused) > 0 for _, _, _, refused, *_ in rows) and int(rows[-1][2]) > 40
