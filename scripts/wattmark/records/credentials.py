"""Telling a token or a password from a switch, a path or a name."""

import json
import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote, unquote

SHORTEST_SECRET = 6  # hiding a shorter value wherever it occurs would hide numbers and words too
# Variables whose names start with this are for a system's `meter` alone. No worker gets them.
METER_PASSWORD = "WATTMARK_METER_PASSWORD"
URL_PASSWORD = re.compile(r"(://[^\s/:@]*:)([^\s/]+)(?=@)")

_SECRET_NAME = re.compile(
    r"TOKEN(?!S|IZ)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|AUTHORI[SZ]ATION|WEBHOOK"
    r"|(KEY|_PWD|_PW)$|(^|_)(KEY|PASS|AUTH|PAT|JWT|CREDS?|COOKIE|LICEN[CS]E)(_|$)"
)
# HF_TOKEN_PATH and AUTH_MODE say where or how, and a host's name or a commit only looks random.
_ABOUT_A_SECRET = re.compile(r"_(FILE|PATH|DIR|SOCK|MODE|TYPE|METHOD|NAME|USER|USERNAME|LENGTH|SIZE)$")
_IDENTIFIER = re.compile(r"HOST|NODE|USER|LOGNAME|COMMIT|SHA|VERSION|DEVICES|^SLURM_|^_")
_STEERS_PERFORMANCE = re.compile(
    r"(XLA|JAX|TF|NCCL|RCCL|UCX|OMPI?|GOMP|KMP|MKL|OPENBLAS|MIOPEN|HSA|CUDA|CUBLAS|CUDNN|NVIDIA|HIP|ROCR|ROCM"
    r"|ROCBLAS|OCL|POCL|PYTORCH|TORCH)_\w+|CC|C(XX)?FLAGS"
)
_SETTING = re.compile(r"-?\d{0,7}(\.\d+)?|true|false|yes|no|on|off|none|auto|default|(en|dis)abled?", re.I)
_WORD_OR_NUMBERS = re.compile(r"[A-Za-z_]{1,16}|\d{1,7}([.,:x-]\d{1,7})*|.{0,5}")
_PATH = re.compile(r"(~|\.{1,2}|\$\{?\w+\}?)?/[\w.+@:,/${}~=-]*")
_LONG_WORD = re.compile(r"[A-Za-z0-9]{12,}")
_ISSUED = re.compile(r"(hf_|gh[pousr]_|github_pat_|glpat-|nvapi-|sk-|xox[abp]-)[\w-]{20,}|AKIA[A-Z0-9]{16}")
_LETTER_BESIDE_DIGIT = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_CAPITAL_AMID_LETTERS = re.compile(r"[a-z](?=[A-Z](?![a-z]{2}))")  # which CamelCase does not have
_VALUE = r"""("[^"]*"|'[^']*'|[^\s"';&|]+)"""
_ASSIGNMENT = re.compile(rf"(?<![\w-])(?=([\w-]+)={_VALUE})")
_OPTION = re.compile(rf"(?<!\S)(?=--([\w-]+) +(?!-){_VALUE})")
_IN_CONTEXT = re.compile(
    r"(?:\bBearer +|\bAuthorization: *\w+ +"
    r"|\b(?:login|sshpass)\b[^\n;|&]* -p *|\bcurl\b[^\n;|&]* -u *[^\s:]+:)" + _VALUE
)


def _is_named_secret(name: str) -> bool:
    name = name.upper().replace("-", "_")
    return bool(_SECRET_NAME.search(name) and not _ABOUT_A_SECRET.search(name))


def _is_random(word: str) -> bool:
    changes = len(_LETTER_BESIDE_DIGIT.findall(word)) + len(_CAPITAL_AMID_LETTERS.findall(word))
    return changes >= 3 and not word.startswith("0x")


def random_words(text: str, shortest: int = 12) -> Iterator[str]:
    """Words that look like a token. A path may hold a hash, as Spack's do, and is no secret."""
    for part in re.split(r"""[\s"'=]+""", text):
        if not _PATH.match(part) and "sha256:" not in part:
            for word in re.findall(r"[\w+-]+", part):
                runs = (run for run in _LONG_WORD.findall(word) if len(run) >= shortest)
                if _ISSUED.fullmatch(word) or (any(map(_is_random, runs)) and "withheld-" not in word):
                    yield word


def issued_tokens(text: str) -> Iterator[str]:
    """Those in a well-known issuer's form, such as hf_..."""
    return filter(_ISSUED.fullmatch, re.findall(r"[\w-]+", text))


def _is_secret(name: str, value: str) -> bool:
    is_plain_path = _PATH.fullmatch(value) and not any(map(_is_random, _LONG_WORD.findall(value)))
    return _is_named_secret(name) and not (is_plain_path or _SETTING.fullmatch(value))


def secrets_in_text(text: str) -> Iterator[str]:
    """Those that their context gives away: TOKEN=..., --password ..., or https://user:...@host."""
    yield from (password for _, password in URL_PASSWORD.findall(text))
    named = [*_ASSIGNMENT.findall(text), *_OPTION.findall(text)]
    for name, quoted in (*named, *(("TOKEN", value) for value in _IN_CONTEXT.findall(text))):
        value = quoted.strip("\"'")
        if not value.startswith(("$", "`", "(hidden")) and _is_secret(name, value):
            yield value


def secrets_in_variables(variables: Mapping[str, str]) -> Iterator[str]:
    for name, value in variables.items():
        if value.startswith("(hidden") or name.startswith("BASH_FUNC_"):
            continue
        yield from secrets_in_text(value)
        if _is_secret(name, value):
            yield from (value, *random_words(value))
            # A key file's lines are printed one by one.
            yield from (line.strip() for line in value.splitlines() if len(line.strip()) >= 16)
        elif not (_IDENTIFIER.search(name) or _STEERS_PERFORMANCE.fullmatch(name)):
            yield from random_words(value)


def spellings(secret: str) -> set[str]:
    """As a program may print it: plain, in JSON, and in or out of a URL."""
    encoded = quote(secret, safe="", errors="surrogateescape")
    return {secret, json.dumps(secret)[1:-1], encoded, unquote(secret)}


def is_switch(name: str, value: str) -> bool:
    """Numbers, a short word, or the value of a variable that is known to steer performance."""
    if _is_named_secret(name):
        return bool(_SETTING.fullmatch(value)) and not (value.isdigit() and len(value) > 1)
    return bool(
        _STEERS_PERFORMANCE.fullmatch(name) or _SETTING.fullmatch(value) or _WORD_OR_NUMBERS.fullmatch(value)
    )


def is_path(name: str, value: str) -> bool:
    return bool(_PATH.fullmatch(value)) and not _is_secret(name, value)
