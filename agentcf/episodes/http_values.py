"""The objects of httpx and requests as data, since tools return them and errors carry them."""

import sys
from contextlib import suppress
from typing import Any

_LIBRARIES = ("httpx", "httpx2", "requests")


def parts_of(value: Any) -> dict[str, Any] | None:
    library, kind = type(value).__module__.partition(".")[0], type(value).__name__
    if library not in _LIBRARIES:
        return None
    parts: dict[str, Any] = {"library": library, "kind": kind}
    with suppress(RuntimeError):  # The body was streamed.
        match kind:
            case "URL":
                return parts | {"url": str(value)}
            case "Headers" | "CaseInsensitiveDict":
                return parts | {"headers": dict(value.items())}
            case "Request" | "PreparedRequest":
                return parts | {"method": value.method, "url": str(value.url)}
            case "Response" if library == "requests" and not value._content_consumed:
                return None
            case "Response":
                more = ("url", "reason", "encoding", "request") if library == "requests" else ()
                parts |= {name: getattr(value, name) for name in more} or {"request": value._request}
                return parts | {"status": value.status_code, "headers": value.headers, "content": value.content}
    return None


def rebuilt(parts: dict[str, Any]) -> Any:
    if parts["library"] not in _LIBRARIES:
        raise LookupError
    library = sys.modules[parts["library"]]
    match parts["kind"]:
        case "URL":
            return library.URL(parts["url"])
        case "Headers":
            return library.Headers(parts["headers"])
        case "CaseInsensitiveDict":
            return library.structures.CaseInsensitiveDict(parts["headers"])
        case "Request":
            return library.Request(parts["method"], parts["url"])
        case "PreparedRequest":
            return library.Request(parts["method"], parts["url"]).prepare()
        case "Response" if parts["library"] == "requests":
            response = library.Response()
            vars(response).update({name: parts[name] for name in ("url", "reason", "encoding", "request", "headers")})
            vars(response).update(status_code=parts["status"], _content=parts["content"], _content_consumed=True)
            return response
    response = library.Response(parts["status"], content=parts["content"], request=parts["request"])
    response.headers = parts["headers"]  # Set afterwards, or the content would be decompressed a second time.
    return response
