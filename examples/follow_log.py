"""Print an alert for each odd client of an access log. This needs only the exported scorer.py.

tail -F access.log | python follow_log.py
"""

import sys

import scorer


def report(results):
    for row in (result["row"] for result in results if result["anomaly"]):
        reasons = scorer.explain(row)["reasons"]
        why = ", ".join(f"{each['column']} = {each['value']}" for each in reasons)
        print(f"ALERT {row['window']} {row['client']}: {why}", flush=True)


stream = scorer.Stream()
for line in sys.stdin.buffer:
    try:
        report(stream.add(line))
    except ValueError as error:
        print(f"Unreadable: {error}", file=sys.stderr)
report(stream.flush())
