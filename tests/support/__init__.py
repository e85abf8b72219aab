"""What the tests and the benchmarks share: oracles, scripted servers, simulated agents, samples and scenes."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
