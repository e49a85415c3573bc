"""A case, the parameters that tell one run's windows apart, in words."""

from collections.abc import Mapping

_SPEAK_FOR_THEMSELVES = ("backend", "mode", "precision", "variant")


def case_text(params: Mapping[str, object]) -> str:
    def words(key: str, value: object) -> str:
        if key == "device_kind":
            return f"on the {str(value).upper()}"
        if value is True:
            return key.replace("_", " ")
        shown = f"{value:,}" if type(value) is int and value >= 10_000 else str(value)
        is_plain = key in _SPEAK_FOR_THEMSELVES and isinstance(value, str)
        return shown if is_plain else f"{key.replace('_', ' ')} {shown}"

    return ", ".join(words(key, value) for key, value in params.items() if value is not None)
