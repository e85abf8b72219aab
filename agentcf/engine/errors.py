"""The two ways in which a method gives up. Neither reaches the user as it is."""


class Inapplicable(Exception):
    """This method cannot evaluate this query. The message says why."""


class Impossible(Exception):
    """The evidence has probability zero."""
