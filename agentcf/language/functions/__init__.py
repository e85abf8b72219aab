"""A Python function as a causal model. Its source is parsed, and nothing in it is run."""

from collections.abc import Callable, Iterable, Mapping

from agentcf.errors import ModelError
from agentcf.language.expression import Value
from agentcf.language.functions.program import program_of, read_program
from agentcf.language.functions.ranges import listed
from agentcf.language.functions.translation import translate
from agentcf.language.model import Model
from agentcf.language.tokens import Fault
from agentcf.quoting import did_you_mean, quote


def parse_function(
    function: str | Callable[..., object],
    *,
    name: str | None = None,
    ranges: Mapping[str, Iterable[Value]] | None = None,
) -> Model:
    """Read a Python function, or its source, as a model in which `result` is what it returns. It is never called.

    It reads the built-ins `abs all any bool divmod enumerate float int len list max min pow range reversed round sum
    tuple zip`, from `math` `ceil exp fabs floor hypot isqrt log log10 log2 pow prod sqrt tanh trunc pi e tau`, and from
    `random` `randint randrange choice choices random uniform gauss normalvariate expovariate`. The ends and weights of
    a discrete draw must be constants. `print` and `logging` calls are skipped, and a tuple is returned as `result_0`,
    `result_1` and so on. The arithmetic is the engine's, so `0.1 + 0.2 == 0.3`. A loop is written out until no input
    can go on, so the parameters that it depends on need ranges.

    Args:
        name: Which function of the source. By default the one that no other calls.
        ranges: The values that parameters can take, as in `{"r": range(10)}`. They have no prior.
    """
    program = read_program(function, name=name) if isinstance(function, str) else program_of(function)
    if not isinstance(ranges, Mapping | None):
        raise ModelError("`ranges` maps parameters to their values, as in ranges={'r': range(10)}.")
    stated = {}
    for parameter, values in (ranges or {}).items():
        if parameter not in program.parameters:
            fix = did_you_mean(
                str(parameter), program.parameters, f"It has: {', '.join(program.parameters) or 'none'}."
            )
            raise ModelError(f"`{program.name}` has no parameter {quote(str(parameter))}. {fix}")
        try:
            stated[parameter] = listed(values)
        except Fault as fault:
            raise ModelError(f"The range of `{parameter}`: {fault}") from None
    return translate(program, stated)


def read_python(text: str, source: str) -> Model:
    return translate(read_program(text, source), {})
