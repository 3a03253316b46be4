#!/bin/sh
# From a synthetic access log to a scorer that lets crawlers pass. Run it in an empty folder.
set -e
log="$(dirname "$0")/synthetic_access.log"

fifc features "$log" --by client -o clients.csv
fifc train clients.csv
fifc label clients.csv --where "typical_user_agent contains bot" --as normal
fifc score clients.csv --top 5
fifc export --target python
