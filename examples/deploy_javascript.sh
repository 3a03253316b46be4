#!/bin/sh
# Train on synthetic traffic, export an ES module, and call it from Node.
set -e
examples=$(dirname "$0")

fifc train "$examples/synthetic_traffic.csv" --model traffic.fifc > /dev/null
fifc export --model traffic.fifc --target javascript --out generated/javascript
node --input-type=module <<'END'
import { isAnomaly, score } from "./generated/javascript/scorer.mjs";

for (const bytes_out of [10_000, 9_000_000]) {
    const host = { requests: 80, bytes_out, post_rate: 0.1, protocol: "https" };
    console.log(`score ${score(host).toFixed(3)}, alert ${isAnomaly(host)}`);
}
END
