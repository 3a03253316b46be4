#!/bin/sh
# Train on synthetic traffic, export a Go package, and call it with nothing but Go itself.
set -e
examples=$(dirname "$0")

fifc train "$examples/synthetic_traffic.csv" --model traffic.fifc > /dev/null
fifc export --model traffic.fifc --target go --out generated/go/scorer
cp "$examples/deploy_go.go" generated/go/main.go
cd generated/go
printf 'module example\n\ngo 1.18\n' > go.mod
go run .
