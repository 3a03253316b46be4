"""The formats of web logs, as data that the library, the scorer's Stream and Spark all follow.

The patterns keep to what the regular expressions of polars, Python and Java have in common.
Bytes are as the client sees them: it sends the request, and receives the response.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fifc.errors import FifcError


@dataclass(frozen=True)
class LineFormat:
    """The groups of `pattern` are the `fields`. A line that has the `start` is of this format."""

    title: str
    start: str
    rest: str
    fields: tuple[str, ...]

    @property
    def pattern(self) -> str:
        return self.start + self.rest


# As little text as will do, in which a backslash escapes the next character.
_QUOTED = r"[^\\]*?(?:\\.[^\\]*?)*?"
LINE_FORMATS = (
    LineFormat(
        "an Apache or nginx log",
        r"^(?:([^ :,]+)(?::[0-9]+)? )?([0-9A-Za-z:\[_][!-~]*?)(?:, [!-~]+?)* (?:- .+?|[^ ]+ [^ ]+) "
        r'\[([0-9]+/[A-Za-z]+/[0-9:]+ [-+][0-9]{4})\] "',
        # Squid does not escape quotes, and both it and nginx may add fields at the end.
        rf'({_QUOTED})" ([0-9]{{1,3}}|-) ([0-9]+|-)(?: "{_QUOTED}" "({_QUOTED})"(?: .*)?| [^"]*)?$',
        ("virtual_host", "client", "time", "request", "status", "size", "escaped_agent"),
    ),
    LineFormat(
        "a Squid log",
        r"^([0-9]+\.[0-9]{3}) +-?[0-9]+ ([!-~]+) [A-Z_]+/([0-9]{3}) ([0-9]+) ([^ ]+) (([^ ]+)) ",
        r"[^ ]+ +[^ /]+/[^ ]+ [^ ]",
        ("time", "client", "status", "size", "method", "path", "domain"),
    ),
)
LOG_TIME = "%d/%b/%Y:%H:%M:%S %z"

# The names that tables and Zeek give each field. An earlier name wins.
NAMES = {
    "time": ("time", "timestamp", "ts", "datetime", "time_iso8601", "time_local", "@timestamp"),
    "date": ("date",),
    "client": (
        "client",
        "client_ip",
        "id_orig_h",
        "remote_addr",
        "src_ip",
        "source_ip",
        "ip",
        "c-ip",
    ),
    "domain": ("domain", "host", "http_host", "hostname", "server_name"),
    "method": ("method", "request_method", "http_method", "cs-method"),
    "path": ("path", "uri", "url", "request_uri", "cs-uri-stem"),
    "request": ("request",),
    "bytes_sent": ("bytes_sent", "sent", "sent_bytes", "bytes_out", "request_body_len", "cs-bytes"),
    "bytes_received": (
        *("bytes_received", "received", "received_bytes", "bytes_in", "response_body_len"),
        "sc-bytes",
    ),
    "status": ("status", "status_code", "http_status", "sc-status"),
    "user_agent": ("user_agent", "agent", "http_user_agent", "cs(User-Agent)"),
    "server": ("id_resp_h",),
}
# nginx is the server, so the bytes that it sends are the response.
_NGINX_SIZES = {
    "bytes_sent": ("request_length",),
    "bytes_received": ("body_bytes_sent", "bytes_sent"),
}
_NGINX_NAMES = {"bodybytessent", "requestlength", "timelocal", "timeiso8601"}

# An edit is a pattern, and what replaces its matches. With None, only its first group is kept.
Edit = tuple[str, str | None]
_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]*://(?:[^/?#]*@)?"
_TUNNEL = r"^[^/]+:[0-9]+$"
_TARGET: Edit = (r"^[^ ]* (.*?)(?: HTTP/[0-9.]+)?$", None)
_URL: Edit = (rf"^({_SCHEME}.*|[^/]+:[0-9]+)$", None)
_HOST: tuple[Edit, ...] = (
    (
        rf"^(?:{_SCHEME})?([0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*|\[[^\]]*\]|[^/:?#]+)"
        r"(?::[0-9]*)?(?:[/?#]|$)",
        None,
    ),
    (r"^[\[.]+|[\].]+$", ""),
)
# A path loses its query, which may hold secrets and makes every request distinct.
_PATH: tuple[Edit, ...] = ((rf"^{_SCHEME}[^/?#]*/?", "/"), (rf"[?#].*|{_TUNNEL}", ""))
_UNESCAPE: tuple[Edit, ...] = ((r"\\\\", r"\x5C"), (r'\\"|\\x22', '"'), (r"\\x5C", "\\"))
# A request's text columns. Each is the first of its sources that is not blank after its edits.
TEXTS: dict[str, tuple[tuple[str, tuple[Edit, ...]], ...]] = {
    "client": (("client", ()),),
    "domain": (
        ("domain", _HOST),
        ("virtual_host", _HOST),
        ("path", (_URL, *_HOST)),
        ("request", (_TARGET, _URL, *_HOST)),
        ("server", ()),
    ),
    "method": (("method", ()), ("request", ((" .*", ""),))),
    "path": (("path", _PATH), ("request", (_TARGET, *_PATH))),
    "user_agent": (("user_agent", ()), ("escaped_agent", _UNESCAPE)),
    "bytes_received": (("size", (("^-$", "0"),)),),
}
LOWER_CASE, UPPER_CASE = "domain", "method"
# These fields are passed on as they are, to be read like any time or number.
UNEDITED = ("time", "date", "status", "bytes_sent", "bytes_received")
# The columns post and error hold 1 for this method, and for a status from this one up.
POST, ERROR_STATUS = "POST", 400
FLAGS = {"post": "method", "error": "status"}


def match_names(names: Sequence[str], named: Mapping[str, str], title: str) -> dict[str, str]:
    """The column that holds each field. One that is `named` is not guessed to be another too."""
    # Zeek's own notes on a record, such as _path, start with an underscore.
    plain = {_plain(name): name for name in reversed(names) if not name.startswith("_")}
    usual = NAMES | (_NGINX_SIZES if _NGINX_NAMES & plain.keys() else {})
    taken = set(map(_plain, named.values()))
    found = {}
    for field in NAMES:
        guesses = [each for each in map(_plain, usual[field]) if each not in taken]
        spellings = [_plain(named[field])] if field in named else guesses
        if name := next((plain[each] for each in spellings if each in plain), None):
            found[field] = name
        elif field in named:
            raise FifcError(f"{title} has no column {named[field]!r}")
    return found


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()
