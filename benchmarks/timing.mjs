// This prints the best nanoseconds a row for score() on arrays and on objects, from a JSON list of rows.
import { readFileSync } from "node:fs";

const { score, FEATURES } = await import(process.argv[2]);
const arrays = JSON.parse(readFileSync(0, "utf8"));
const objects = arrays.map((cells) => Object.fromEntries(FEATURES.map((name, at) => [name, cells[at]])));
for (const rows of [arrays, objects]) {
    let best = Infinity;
    for (let run = 0; run < 20; run++) {
        const start = performance.now();
        rows.map((row) => score(row));
        best = Math.min(best, ((performance.now() - start) * 1e6) / rows.length);
    }
    console.log(best);
}
