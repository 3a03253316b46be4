// This prints the best nanoseconds a row for a scorer's score(), on a JSON list of rows.
import { readFileSync } from "node:fs";

const { score } = await import(process.argv[2]);
const rows = JSON.parse(readFileSync(0, "utf8"));
let best = Infinity;
for (let run = 0; run < 10; run++) {
    const start = performance.now();
    rows.map((row) => score(row));
    best = Math.min(best, ((performance.now() - start) * 1e6) / rows.length);
}
console.log(best);
