"""One entry for every what-if question, which tries the ways to an answer from the most reliable down."""

from agentcf.agent.router.pipelines import Replayable
from agentcf.agent.router.question import WhatIf
from agentcf.agent.router.router import Router

__all__ = ["Replayable", "Router", "WhatIf"]
