"""Masks secrets in all that is stored, logged or learned from, and addresses in what is learned."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
Rewrite = Callable[[str], str]
SECRET = "[secret]"
# How issuers begin their tokens. The rules of Gitleaks list them, and are the place to find more.
_PREFIXES = (
    r"[spr]k[-_]|gh[pousr]_|github_pat_|gl(?:pat|ptt|dt|rt|sa|c)[-_]|xox[a-z][-.]|xapp-|hf_|gsk_"
    r"|xai-|npm_|pypi-|pplx-|r8_|tvly-|lsv2_|pcsk_|nvapi-|whsec_|shp(?:at|ca|pa|ss)_|sq0(?:atp|csp)-"
    r"|do[opr]_v1_|dckr_pat_|lin_api_|ntn_|sbp_|sb_secret_|sntry[su]_|pscale_|pul-|xkeysib-|PMAK-"
    r"|GOCSPX-|NRAK-|ATATT|AGE-SECRET-KEY-|hv[sb]\.|ya29\.|dp\.(?:pt|st)\.|SG\."
)
_START = r"(?:\b|(?<=\\[nrt]))"  # In escaped text, a line begins after a letter.
# No pattern may read to the end of a long word from each of many starts within it. Patterns are
# slow, so each is compiled and tried only for a text that holds one of its signs, in any case.
# What a pattern's group holds is kept.
_PATTERNS = {
    (
        "-----begin",
    ): r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|\Z)",
    ("://",): r"(://[^\s:/@]*:)[^\s/@]+(?=@)",
    ("hooks",): r"(hooks\.slack\.com/\w+/|discord(?:app)?\.com/api/webhooks/)[\w/-]+",
    ("eyj",): rf"{_START}()eyJ(?:(?!-eyJ)[\w-]){{5,}}+\.[\w-]{{5,}}+\.[\w-]*",
    ("aiza", "akia", "asia", "dapi"): (
        rf"{_START}()(?:AIza[\w-]{{20,}}|A[KS]IA[A-Z0-9]{{16}}\b|dapi[a-f0-9]{{32}})"
    ),
    ("bearer ", "basic "): r"\b((?i:bearer|basic) )(?=[\w.~+/-]{0,100}[\d=])[\w.~+/=-]{12,}",
    ("authorization",): r"(?i)(authorization[\\\"']*: *[\\\"']*[a-z]{3,10} )[\w.~+/=:-]{8,}",
    ("cookie",): r"(?i)(cookie: *|--cookie[ =][\\\"']*)[\w.-]{1,100}=[^\n\"'\\]+",
    ("curl",): r"(\s(?:-u ?|--(?:proxy-)?user[ =])[\\\"']*[^\s:\"']{1,100}:)[^\s\"'\\$]+",
    ("mysql", "sshpass"): r"((?:mysql\w* (?:\S{1,50} ){0,8}-p|sshpass -p ?)[\"']?)[^\s\"'\\$]+",
}
_TOKEN = rf"{_START}(?:{_PREFIXES})(?=[a-z_-]{{0,100}}+[0-9A-Z])[\w-]{{12,}}(?:\.[\w-]{{12,}})*"
_SIGN_OF_A_TOKEN = r"[-_.][\w-]{12}"
_WORDS = ("key", "token", "secret", "pass", "pwd", "auth", "cookie", "credential", "sig=")
_GIVEN = (
    r"(?i)(?:key(?:_base)?|token|secret|pass(?:word|wd|phrase)?|pwd|auth(?:orization)?|cookies?"
    r"|credentials?|sig)(?P<closed>\\*[\"'])?"
    r"(?P<by>, *\\*\"value\\*\": *|\]? {0,9}(?:=>|:=|[:=>](?!=)) {0,9}| is | )(?P<quote>\\*[\"'`])?"
)
# Whatever has such a name is a secret. Under a doubtful name, a value must look like one.
_SECRET_NAME = (
    r"(?:[A-Z0-9](?<!PRIMARY)(?<!FOREIGN)(?<!SORT)_(?:KEY|PASS|PWD|AUTH)|[Pp]wd"
    r"|(?i:(?<!page_)(?<!next_)token|secret|passw(?:or)?d|passphrase|authorization|cookies?"
    r"|credentials?|(?:db|smtp|mail|ftp|sql|redis|admin|root|user)[-_]?pass|key_base"
    r"|(?:api|access|secret|private|auth|signing|encryption|master|account|subscription|service"
    r"|licen[cs]e|app|client)[-_ ]?key))$"
)
_DOUBTFUL = r"(?i)(?:key|auth|sig)=(?=[^=]*\d)(?=[^=]*[a-z])[\w+%=-]{16}|\bpass=(?=.*\d)\w{6}"
_UNQUOTED = r"\{\\*\"[^{}]{0,999}\}?|[^\s\"'`,;&<\\]*[^\s\"'`,;&<\\.)}\]]"
_NO_VALUE = (
    r"(?i)[$<\[%*]|\{(?!\\*\")|.*\"(?:type|title)\\*\":|"
    r".*\[secret\]|(?:none|null|true|false|required|undefined)\b"
)
_EMAIL = r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[^\W\d_]{2,}"
# The fields of Honed's records that name things, and hold nobody's words.
_STRUCTURE = {
    *("id", "run_id", "tenant", "place", "time", "client", "role", "by", "stop", "finish"),
    *("guard", "on", "shown", "blamed", "learned", "usage", "output"),
}
_compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)


def well_formed(text: str) -> str:
    """Half an emoji, as a cut or a client leaves it, can't be encoded. Both halves are joined."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def mask(text: str, known: str = "") -> str:
    """Without secrets, or any e-mail address that the `known` text doesn't hold."""
    email = _compiled(_EMAIL)
    kept = email.findall(known)
    return email.sub(lambda m: m[0] if m[0] in kept else "[email]", without_secrets(text))


def is_masked(text: str) -> bool:
    return "[email]" in text or SECRET in text


def without_secrets(text: str) -> str:
    holds = text.casefold().__contains__
    for signs, pattern in _PATTERNS.items():
        if any(map(holds, signs)):
            text = _compiled(pattern).sub(rf"\1{SECRET}", text)
    if holds("atatt") or _compiled(_SIGN_OF_A_TOKEN).search(text):
        text = _compiled(_TOKEN).sub(SECRET, text)
    return _without_named_values(text) if any(map(holds, _WORDS)) else text


def rewritten(record: T, rewrite: Rewrite) -> T:
    """One of Honed's records, such as a run or a call, with all its words rewritten.

    In a call's arguments that includes keys and numbers, and values under a secret's name go.
    """
    value: Any = record
    if isinstance(value, str):
        value = rewrite(value)
    elif isinstance(value, tuple):
        value = tuple(rewritten(item, rewrite) for item in value)
    elif fields := getattr(value, "__dataclass_fields__", None):
        changed = {}
        for name in fields.keys() - _STRUCTURE:
            if not (old := getattr(value, name)):
                continue
            if isinstance(old, dict):
                new = _walk(old, rewrite, "" if name == "arguments" else None)
            else:
                new = rewritten_json(old, rewrite) if name == "step" else rewritten(old, rewrite)
            if new is not old and new != old:
                changed[name] = new
        value = replace(value, **changed) if changed else value
    result: T = value
    return result


def rewritten_json(text: str, rewrite: Rewrite) -> str:
    """JSON that stays JSON, rewritten as a call's arguments are."""
    return json.dumps(_walk(json.loads(text), rewrite, ""), ensure_ascii=False)


def _walk(value: Any, rewrite: Rewrite, name: str | None) -> Any:
    """`name` is what the value is called. In a schema, where it is None, names hold no secret."""
    if isinstance(value, list | tuple):
        return [_walk(item, rewrite, name) for item in value]
    if isinstance(value, dict):
        walked: dict[str, Any] = {}
        for key, item in value.items():
            called = str(value.get("name", value.get("key")) if key == "value" else key)
            inner = name if name is None or _names_a_secret(name) else called
            new = rewrite(str(key))
            walked[f"{new} {len(walked)}" if new in walked else new] = _walk(item, rewrite, inner)
        return walked
    if isinstance(value, bool) or not isinstance(value, str | int | float) or value == "":
        return value
    text = str(value)
    if name and (_names_a_secret(name) or _looks_secret(name, text)):
        return SECRET if isinstance(value, str) or len(text) > 3 else value
    return value if (new := rewrite(text)) == text else new


def _without_named_values(text: str) -> str:
    """As in `NAME=value`, a header, a flag, or JSON that is escaped any number of times."""
    kept, done = [], 0
    for given in _compiled(_GIVEN).finditer(text):
        start, quote = given.end(), given["quote"]
        value = _compiled(rf"(?:(?!{re.escape(quote)})(?:\\.|.))+" if quote else _UNQUOTED)
        opening = value.match(text, start, start + 100) if given.start() >= done else None
        if opening and _is_secret(text, given, opening):
            around = "" if quote else given["closed"] or ""  # A number in JSON becomes a string.
            kept += [text[done:start], around, SECRET, around]
            done = (value.match(text, start) or opening).end()
    return "".join([*kept, text[done:]]) if kept else text


def _is_secret(text: str, given: re.Match[str], opening: re.Match[str]) -> bool:
    end = given.start("closed" if given["closed"] else "by")
    name, by, value = text[max(0, end - 30) : end], given["by"].strip("] "), opening[0]
    if _compiled(_NO_VALUE).match(value):
        return False
    if not _names_a_secret(name):
        return by not in ("", "is") and _looks_secret(name, value)
    is_code = any(sign in value for sign in "([") or name.lower().endswith(value.lower())
    if len(value) > 6 and any(map(str.isdigit, value)) and not is_code:
        return True
    if by in ("", "is"):
        is_flag = _compiled(r"--[\w-]+$").search(name) and not value.startswith("-")
        return bool(is_flag and not value.isupper())
    if given["quote"] or value.startswith("{"):
        return True
    # Without a digit or quotes, it is more likely a word or a variable, except in these places.
    after = text[opening.end() : opening.end() + 2]
    if is_code or (by == ">" and after != "</") or ("." in value and not name[-1].isupper()):
        return False
    return given["by"] in ("=", ">") or (by == ":" and len(value) > 7 and after[:1] in "\n\r\\")


def _names_a_secret(name: str) -> bool:
    may_be_one = any(map(name.lower().__contains__, _WORDS))
    return may_be_one and bool(_compiled(_SECRET_NAME).search(name[-30:]))


def _looks_secret(name: str, value: str) -> bool:
    if not name.lower().endswith(("key", "auth", "sig", "pass")):
        return False
    return bool(_compiled(_DOUBTFUL).search(f"{name[-5:]}={value[:100]}"))
