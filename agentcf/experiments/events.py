"""A host's own list of the events on which triggers should have fired."""

from agentcf.experiments.cells import read_log, required_labels


def listed_events(source: object) -> list[tuple[str, str]]:
    """From a table with the columns `trigger` and `key`."""
    table = read_log(source, ["trigger", "key"])
    pairs = zip(required_labels(table, "trigger"), required_labels(table, "key"), strict=True)
    return [(str(trigger).lower(), str(key)) for trigger, key in pairs]
