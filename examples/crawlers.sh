#!/bin/sh
# From a synthetic access log to a script that follows it and prints alerts.
# Run it in an empty folder.
set -e
examples="$(dirname "$0")"
log="$examples/synthetic_access.log"

fifc train "$log" --by client --window 1h
fifc label "$log" --where "typical_user_agent contains bot" --as normal
fifc score "$log" --top 5
fifc export --target python
PYTHONPATH=generated python "$examples/follow_log.py" < "$log"
