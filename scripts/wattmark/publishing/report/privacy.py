"""A report is sent to others, and a system's `env` and `setup` may hold a token."""

import re
from collections.abc import Callable, Iterable, Mapping

HIDDEN = "(hidden)"
_STEERS_PERFORMANCE = re.compile(r"(XLA|JAX|TF|NCCL|RCCL|OMP|KMP|MKL|MIOPEN|HSA|CUDA|HIP|ROCR)_\w+")
_SECRET = re.compile(r"TOKEN|KEY|SECRET|PASS|PWD|CREDENTIAL|AUTH|LICEN[CS]E|PROXY", re.IGNORECASE)
SHORTEST_SECRET = 6  # hiding a shorter value wherever it occurs would hide numbers and words too


def shown_env(env: Mapping[str, str]) -> dict[str, str]:
    """Every name, and the values of those alone that are known to steer performance."""
    return {
        name: value if _STEERS_PERFORMANCE.fullmatch(name) and not _SECRET.search(name) else HIDDEN
        for name, value in env.items()
    }


def censor(envs: Iterable[Mapping[str, str]]) -> Callable[[str], str]:
    """Hides the values of variables named like secrets in any text, such as a failed program's last line."""
    values = {value for env in envs for name, value in env.items() if _SECRET.search(name)}
    secrets = sorted((value for value in values if len(value) >= SHORTEST_SECRET), key=len, reverse=True)
    if not secrets:
        return str
    pattern = re.compile("|".join(map(re.escape, secrets)))
    return lambda text: pattern.sub(HIDDEN, text)
