"""The errors that a user can cause, split by what must be mended."""


class AgentCFError(Exception):
    """Something that the caller can fix. The message names the place, the cause and the way out."""


class ModelError(AgentCFError):
    """A line of the causal model is wrong."""


class QueryError(AgentCFError):
    """The query is wrong, or does not fit the model."""


class ImpossibleEvidence(QueryError):
    """The model gives the query's observations no chance of happening together."""


class DataError(AgentCFError):
    """A file or table cannot be read as it stands."""
