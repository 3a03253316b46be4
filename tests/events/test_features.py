import csv
import gzip
import io
import json
import random
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import run

import fifc
from fifc.events import windows
from fifc.events.logs import requests as log_files

NOON = 1_741_003_200  # Monday 2025-03-03, 12:00 UTC
ZEEK_FIELDS = [
    "ts",
    "uid",
    "id.orig_h",
    "id.resp_h",
    "method",
    "host",
    "uri",
    "user_agent",
    "request_body_len",
    "response_body_len",
    "status_code",
]


def requests(count=300, seed=0):
    draw = random.Random(seed)
    return [
        {
            "time": NOON + draw.randrange(3 * 3_600),
            "client": draw.choice(["192.0.2.1", "192.0.2.20", "2001:db8::1", "::1"]),
            "domain": draw.choice(["a.example", "b.example", "c.example"]),
            "method": draw.choice(["GET", "GET", "POST"]),
            "path": f"/{draw.randrange(9)}",
            "bytes_sent": draw.randrange(500),
            "bytes_received": draw.choice([0, draw.randrange(10**10)]),
            "status": draw.choice([200, 304, 399, 400, 503]),
            "user_agent": draw.choice(["Browser 1.0 (a, b)", "curl"]),
        }
        for _ in range(count)
    ]


def combined(each, zone=UTC):
    stamp = f"{datetime.fromtimestamp(each['time'], zone):%d/%b/%Y:%H:%M:%S %z}"
    return (
        '{client} - - [{0}] "{method} {path}?token=secret HTTP/1.1" {status} {1} "-" "{user_agent}"'
    ).format(stamp, each["bytes_received"] or "-", **each)


def as_vhost(some):
    zones = [timezone(timedelta(minutes=minutes)) for minutes in (0, 330, -480)]
    return [f"{each['domain']}:443 {combined(each, zones[n % 3])}" for n, each in enumerate(some)]


def as_squid(some):
    line = (
        "{time}.250     87 {client} TCP_MISS/{status} {bytes_received} {method} "
        "http://me:secret@{0}:8080{path}?q - HIER_DIRECT/203.0.113.9 text/html"
    )
    return [line.format(each["domain"].upper(), **each) for each in some]


def zeek_record(each):
    names = (
        "time status client domain method domain path user_agent bytes_sent bytes_received status"
    )
    return dict(zip(ZEEK_FIELDS, map(each.get, names.split()), strict=True))


def as_zeek(some, fields=ZEEK_FIELDS):
    rows = ["\t".join(str(zeek_record(each)[name]) for name in fields) for each in some]
    return ["#separator \\x09", "\t".join(["#fields", *fields]), *rows, "#close\t2025-03-03"]


def as_joined_zeek(some):
    return as_zeek(some[:100]) + as_zeek(some[100:], ZEEK_FIELDS[::-1])


def as_zeek_json(some):
    return [json.dumps(zeek_record(each)) for each in some]


def as_table(some):
    header = "Time;Client;Domain;Method;Path;Bytes sent;Bytes received;Status;User-Agent"
    local = timezone(timedelta(hours=9))
    dated = (e | {"time": datetime.fromtimestamp(e["time"], local).isoformat()} for e in some)
    return [header, *(";".join(map(str, each.values())) for each in dated)]


def as_table_in_milliseconds(some):
    return [json.dumps(each | {"time": each["time"] * 1_000}) for each in some]


def summed(lines, *options):
    result = run("features", "-", *options, stdin="\n".join(lines) + "\n")
    return list(csv.DictReader(io.StringIO(result.stdout))), result.stderr


def by_hand(some, by):
    groups = defaultdict(list)
    for each in some:
        hour = datetime.fromtimestamp(each["time"], UTC)
        groups[f"{hour:%Y-%m-%dT%H}:00:00Z", each[by]].append(each)
    for (window, key), group in sorted(groups.items()):
        row = {by: key, "window": window, "requests": len(group)}
        row["post_share"] = sum(each["method"] == "POST" for each in group) / len(group)
        row["error_share"] = sum(each["status"] >= 400 for each in group) / len(group)
        for name in ("bytes_sent", "bytes_received"):
            sizes = [each[name] for each in group]
            row |= {f"{name}_min": min(sizes), f"{name}_max": max(sizes)}
            row[f"{name}_mean"] = sum(sizes) / len(sizes)
        for name in ("client", "domain", "path", "user_agent"):
            counts = Counter(each[name] for each in group)
            row[f"distinct_{name}s"] = len(counts)
            row[f"typical_{name}"] = max(sorted(counts), key=counts.get)
        yield row


def assert_as_by_hand(rows, some, by):
    for row, expected in zip(rows, by_hand(some, by), strict=True):
        for name, cell in row.items():
            wanted = expected[name]
            assert (
                cell == wanted if isinstance(wanted, str) else float(cell) == pytest.approx(wanted)
            )


@pytest.mark.parametrize("by", ["client", "domain"])
@pytest.mark.parametrize(
    "form",
    [as_vhost, as_squid, as_zeek, as_joined_zeek, as_zeek_json, as_table, as_table_in_milliseconds],
)
def test_every_format_gives_the_sums_worked_out_by_hand(form, by):
    rows, remarks = summed(form(requests()), "--by", by, "--window", "1h")
    assert_as_by_hand(rows, requests(), by)
    distinct = "distinct_paths" if by == "client" else "distinct_clients"
    assert {"post_share", "error_share", "bytes_received_mean", distinct} <= rows[0].keys()
    assert ("bytes_sent_max" in rows[0]) == (form not in (as_vhost, as_squid))
    assert "unreadable" not in remarks


def test_blocks_shares_gzip_and_several_files_change_nothing(here, monkeypatch):
    lines = as_vhost(requests())
    (here / "whole.log").write_text("\n".join(lines))
    options = ("--by", "client", "--window", "15m")
    whole = run("features", "whole.log", *options).stdout
    (here / "new.log").write_bytes("\r\n".join(lines[100:]).encode("utf-8-sig"))
    (here / "old.gz").write_bytes(gzip.compress("\n".join(lines[99::-1]).encode()))
    monkeypatch.setattr(log_files, "_BLOCK", 9_000)
    monkeypatch.setattr(windows, "PART_EVENTS", 20)
    assert run("features", "new.log", "old.gz", *options).stdout == whole


@settings(max_examples=15)
@given(st.text('a "\\[],-', min_size=2).filter(lambda text: text[0] not in " -"), st.booleans())
def test_quotes_and_backslashes_in_a_field_come_through(agent, is_nginx):
    escapes = {'"': r"\x22", "\\": r"\x5C"} if is_nginx else {'"': '\\"', "\\": "\\\\"}
    escaped = agent.translate(str.maketrans(escapes))
    each = requests(1)[0] | {"user_agent": escaped, "path": f"/{escaped}", "bytes_received": 7}
    (row,), _ = summed([combined(each)], "--by", "client")
    assert (row["typical_user_agent"], row["bytes_received_max"]) == (agent, "7")


@pytest.mark.parametrize(
    "start, end",
    [
        ("192.0.2.1 - -", '"GET / HTTP/1.0" 400 9'),
        ("192.0.2.1 - Jo Doe", '"GET /a b HTTP/1.1" 400 9 "-" "x" "203.0.113.5" 0.02'),
        ('192.0.2.1 - ""', '"-" 400 9 "-" "-"'),
        ("192.0.2.1 ident jo", r'"\x16\x03\x01" 400 9 "" ""'),
        ("192.0.2.1, 203.0.113.5 - -", '"GET / HTTP/2.0" 400 9 "-" "x"'),
        ("a.example 192.0.2.1 - -", '"GET / HTTP/1.1" 400 9 TCP_MISS:HIER_DIRECT'),
    ],
)
def test_relatives_of_the_combined_format(start, end):
    (row,), _ = summed([f"{start} [03/Mar/2025:12:00:00 +0000] {end}"], "--by", "client")
    assert (row["client"], row["error_share"], row["bytes_received_min"]) == ("192.0.2.1", "1", "9")


def test_a_tunnel_has_a_domain_and_no_path():
    line = f"{NOON}.000 9 192.0.2.1 TCP_TUNNEL/200 5 CONNECT {{}}:443 - HIER_DIRECT/203.0.113.9 -"
    rows, _ = summed([line.format("A.example"), line.format("[2001:db8::2]")], "--by", "domain")
    found = [(row["domain"], row["typical_path"]) for row in rows]
    assert found == [("2001:db8::2", ""), ("a.example", "")]


def test_zeek_names_the_server_where_a_request_named_no_host():
    header = "#fields\tts\tid.orig_h\tid.resp_h\thost\turi\tresponse_body_len"
    (row,), _ = summed([header, f"{NOON}\t192.0.2.1\t203.0.113.9\t-\t(empty)\t-"], "--by", "domain")
    assert (row["domain"], row["bytes_received_mean"]) == ("203.0.113.9", "")


@pytest.mark.parametrize("form", [as_vhost, as_squid, as_zeek, as_zeek_json])
def test_unreadable_lines_are_counted_and_shown(form):
    lines = form(requests(40))
    for index in range(10, 17):
        lines[index] = lines[index][:-40]
    rows, remarks = summed(lines, "--by", "client")
    assert sum(int(row["requests"]) for row in rows) == 33
    assert "7 unreadable lines" in remarks and "line 11: " in remarks and "and 2 more" in remarks


def test_a_bad_cell_or_a_missing_key_in_a_table_is_shown():
    lines = ["client,bytes_sent", "a,1", "a,lots", ",3", "a,", "a,5"]
    (row,), remarks = summed(lines, "--by", "client")
    assert (row["requests"], row["bytes_sent_mean"]) == ("3", "3")
    assert "line 3: 'lots'" in remarks and "line 4: no client" in remarks


def test_a_clients_text_acts_on_neither_spreadsheet_nor_terminal(here):
    line = combined(requests(1)[0] | {"user_agent": "=1+1"}).encode()
    (here / "a.log").write_bytes(b"\n".join([line, line, b"\x1b[2J\xff"]))
    result = run("features", "a.log", "--by", "client", "--encoding", "utf-8")
    assert result.stdout.endswith(",'=1+1\n")
    assert r"\x1b[2J\xff" in result.stderr


def test_weeks_start_on_monday():
    times = (NOON - 43_201, NOON - 43_200)
    lines = [combined(requests(1)[0] | {"time": time}) for time in times]
    rows, _ = summed(lines, "--by", "client", "--window", "1w")
    assert [row["window"][:10] for row in rows] == ["2025-02-24", "2025-03-03"]


def test_a_tables_own_names_can_be_given():
    names = ("--column", "client=who", "--column", "bytes_sent=up")
    (row,), _ = summed(["who,up", "a,1", "a,2"], "--by", "client", *names)
    assert row["bytes_sent_mean"] == "1.5"


def test_a_named_column_is_not_also_guessed():
    named = ("--column", "bytes_received=bytes_sent")
    (row,), _ = summed(["client,bytes_sent", "a,1", "a,2"], "--by", "client", *named)
    assert row["bytes_received_mean"] == "1.5"
    assert "bytes_sent_mean" not in row


def test_what_nginx_sent_is_what_the_client_received():
    request = {"time_local": "03/Mar/2025:12:05:17 +0000", "remote_addr": "192.0.2.1"}
    sizes = {"bytes_sent": 900, "body_bytes_sent": 700, "request_length": 90}
    (row,), _ = summed([json.dumps(request | sizes)] * 2, "--by", "client", "--window", "1h")
    assert (row["bytes_sent_max"], row["bytes_received_max"]) == ("90", "700")
    assert row["window"] == "2025-03-03T12:00:00Z"


@pytest.mark.parametrize(
    "text, options, status, message",
    [
        ("", [], 1, "is empty"),
        ("a,b\n1,2\n", [], 1, "not an Apache, nginx, Squid or Zeek http log"),
        ("client,path\na,/\n", ["--window", "1h"], 1, "no time column"),
        ("client,path,time\na,/,01/02/2025\n", ["--window", "1h"], 1, "--dates"),
        ("client,path\na,/\n", ["--window", "soon"], 2, "such as 30s"),
        ("client,path\na,/\n", ["--window", "0h"], 2, "such as 30s"),
        ("client,path\na,/\n", ["-o", "a.log"], 1, "would overwrite"),
        (combined(requests(1)[0]), ["--column", "client=user"], 1, "leave out --column"),
        (combined(requests(1)[0]), ["--by", "domain"], 1, "use --by client"),
        (combined(requests(1)[0]) + "\nx\ny", [], 1, "2 of 3 lines cannot be used"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(here, text, options, status, message):
    (here / "a.log").write_text(text)
    result = run("features", "a.log", "--by", "client", "-o", "a.csv", *options, status=status)
    assert message in result.stderr
    assert [path.name for path in here.iterdir()] == ["a.log"]


def test_keys_and_context_are_no_features_even_if_they_repeat(here):
    lines = "\n".join(as_zeek(requests()))
    run("features", "-", "--by", "domain", "--window", "10m", "-o", "a.csv", stdin=lines)
    model = fifc.train("a.csv")
    assert set(model._state.training.left_out) == {
        "domain",
        "window",
        "typical_path",
        "typical_user_agent",
    }


def test_a_date_and_a_time_of_day_are_one_time():
    lines = ["date,time,client,path", "2024-01-01,09:15:00,a,/", "2024-01-02,10:20:00,a,/"]
    rows, _ = summed(lines, "--by", "client", "--window", "1h")
    assert [row["window"] for row in rows] == ["2024-01-01T09:00:00Z", "2024-01-02T10:00:00Z"]


@pytest.mark.parametrize(
    "record, expected",
    [
        ({"_path": "http", "uri": "/one"}, {"typical_path": "/one"}),
        ({"request": "POST /a?b HTTP/1.1"}, {"typical_path": "/a", "post_share": "1"}),
        ({"uri": "/", "hostname": "vm", "http_host": "a.test"}, {"typical_domain": "a.test"}),
        (
            {"uri": "/", "bytes_sent": "240", "request_length": "65"},
            {"bytes_sent_max": "65", "bytes_received_max": "240"},
        ),
        ({"uri": "/", "status": "4.04E+02"}, {"error_share": "1"}),
    ],
)
def test_fields_mean_what_nginx_and_zeek_mean_by_them(record, expected):
    (row,), _ = summed([json.dumps({"remote_addr": "a"} | record)] * 2, "--by", "client")
    assert {name: row[name] for name in expected} == expected


def test_squid_writes_status_0_and_does_not_escape_quotes():
    line = '::1 - - [03/Mar/2025:12:00:00 +0000] "GET /"a" HTTP/1.1" 0 9 "-" "a "q"" TCP_MISS:NONE'
    (row,), _ = summed([line], "--by", "client")
    assert (row["typical_path"], row["typical_user_agent"]) == ('/"a"', 'a "q"')


def test_a_stray_byte_and_utf_16_are_read(here):
    line = b'{"client": "a", "uri": "/\xc3\xa9"}\n'
    (here / "a.json").write_bytes(line * 3 + line.replace(b"\xc3", b"\xff"))
    assert "4 requests" in run("features", "a.json", "--by", "client").stderr
    (here / "a.log").write_text("\n".join(as_vhost(requests(5))), "utf-16")
    assert "5 requests" in run("features", "a.log", "--by", "client").stderr


def test_the_public_access_log(shared_data):
    result = run("features", shared_data / "logs" / "apache_access.log", "--by", "client")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert (len(rows), sum(int(row["requests"]) for row in rows)) == (1_753, 9_999)
    assert "1 unreadable line" in result.stderr and "line 8899" in result.stderr
