"""Computed answers to what-if questions, for LLM agents. `__init__.pyi` lists the public names."""

import lazy_loader

from agentcf import notebook

# Each part is imported when it is first used, so that `import agentcf` costs nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _as_html(answer: object) -> str:
    from agentcf.report.html.notebook import as_html

    return as_html(answer)


notebook.renderer = _as_html
