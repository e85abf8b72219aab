"""A span's attributes: typed values as plain ones, and dotted names as nested lists and objects."""

from typing import Any

_TYPED = {
    **dict.fromkeys(("stringValue", "string_value", "boolValue", "bool_value", "bytesValue", "bytes_value"), None),
    **dict.fromkeys(("intValue", "int_value"), int),
    **dict.fromkeys(("doubleValue", "double_value"), float),
}
_NAMESPACES = ("gen_ai", "llm", "input", "output", "tool", "openinference", "session", "user")


class Attributes:
    """Each is read once, and `left` holds those that nothing has read."""

    def __init__(self, given: dict[str, Any]) -> None:
        self.left = {name: each for name, each in given.items() if each is not None}
        for name in _NAMESPACES:
            if isinstance(self.left.get(name), dict):
                self.left |= _dotted(name, self.left.pop(name))
        self._parents = {name.rpartition(".")[0] for name in self.left}
        for name in list(self._parents):
            while (name := name.rpartition(".")[0]) and name not in self._parents:
                self._parents.add(name)

    def take(self, *names: str) -> Any:
        """The first of these that is there, be it one attribute or those whose names go on from it."""
        for name in names:
            if name in self.left:
                return self.left.pop(name)
            if name in self._parents and (keys := [key for key in self.left if key.startswith(f"{name}.")]):
                return nested({key[len(name) + 1 :]: self.left.pop(key) for key in keys})
        return None

    def has(self, *names: str) -> bool:
        return any(name in self.left or name in self._parents for name in names)


def mapping(attributes: Any) -> dict[str, Any]:
    if isinstance(attributes, list):
        return {each["key"]: decoded(each.get("value")) for each in attributes}
    return dict(attributes or {})


def decoded(value: Any) -> Any:
    """OTLP's `AnyValue`."""
    if not isinstance(value, dict) or len(value) > 1:
        return value
    for kind, inner in value.items():
        if kind in _TYPED:
            return convert(inner) if (convert := _TYPED[kind]) and inner is not None else inner
        if kind in ("arrayValue", "array_value"):
            return [decoded(each) for each in inner.get("values") or ()]
        return mapping(inner.get("values")) if kind in ("kvlistValue", "kvlist_value") else value
    return None


def nested(flat: dict[str, Any]) -> Any:
    groups: dict[str, dict[str, Any]] = {}
    whole = {}
    for name, value in flat.items():
        head, dot, tail = name.partition(".")
        if dot:
            groups.setdefault(head, {})[tail] = value
        else:
            whole[head] = value
    whole |= {head: nested(group) for head, group in groups.items()}
    return [whole[key] for key in sorted(whole, key=int)] if whole and all(map(str.isdecimal, whole)) else whole


def _dotted(prefix: str, fields: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        flat |= _dotted(f"{prefix}.{name}", value) if isinstance(value, dict) and value else {f"{prefix}.{name}": value}
    return flat
