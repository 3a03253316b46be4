#!/bin/sh
# Train on synthetic traffic, export C, and call it with nothing but a C compiler.
set -e
examples=$(dirname "$0")

fifc train "$examples/synthetic_traffic.csv" --model traffic.fifc > /dev/null
fifc export --model traffic.fifc --target c --name traffic --out generated/c
cc -O2 -I generated/c "$examples/deploy_c.c" generated/c/traffic.c -o generated/c/deploy_c
generated/c/deploy_c
