"""Write a synthetic Apache access log to standard output. Nothing in it is real.

Readers browse a small site, six crawlers fetch much of it, and three clients attack it.
"""

import random
from datetime import UTC, datetime, timedelta

START = datetime(2025, 3, 3, tzinfo=UTC)
PAGES = {f"/docs/{number}": 3_000 + 137 * number for number in range(120)}
BROWSERS = ("Firefox/128.0", "Chrome/126.0", "Safari/17.5")
PROBES = ("/.env", "/admin", "/backup.zip", "/.git/config", "/setup.php")

draw = random.Random(0)


def pick(choices):
    # Only random() is promised to give the same numbers in every version of Python.
    return list(choices)[int(draw.random() * len(choices))]


def visit(client, agent, requests):
    time = START + timedelta(seconds=pick(range(40_000)))
    for request, status, size in requests:
        time += timedelta(seconds=pick(range(1, 20)))
        stamp = f"{time:%d/%b/%Y:%H:%M:%S %z}"
        yield time, f'{client} - - [{stamp}] "{request} HTTP/1.1" {status} {size} "-" "{agent}"'


def pages(count):
    return [(f"GET {page}", 200, PAGES[page]) for page in (pick(PAGES) for _ in range(count))]


def visits():
    for number in range(500):
        client = f"{('192.0.2', '198.51.100')[number % 2]}.{number // 2 + 1}"
        broken_link = [("GET /docs/old", 404, 310)] * (draw.random() < 0.05)
        yield from visit(client, pick(BROWSERS), pages(pick((1, 1, 1, 2, 2, 3))) + broken_link)
    for number in range(6):
        yield from visit(f"203.0.113.{number + 1}", "ExampleBot/2.1", pages(pick(range(45, 75))))
    for client in ("203.0.113.201", "203.0.113.202"):
        probes = [(f"GET {pick(PROBES)}", 404, 310) for _ in range(pick(range(8, 16)))]
        yield from visit(client, "curl/8.5.0", probes)
    yield from visit("203.0.113.203", BROWSERS[0], [("POST /login", 401, 520)] * 20)


if __name__ == "__main__":
    for _, line in sorted(visits()):
        print(line)
