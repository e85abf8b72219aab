import re
import runpy
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["experiments.md", "store.md"])
def test_the_examples_run_and_their_assertions_hold(page, tmp_path):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    assert "assert " in code
    (tmp_path / "examples.py").write_text(code, encoding="utf-8")
    runpy.run_path(str(tmp_path / "examples.py"))
