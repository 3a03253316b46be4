// This scores a JSON list of records, in which a float is its text in a list.
import { readFileSync } from "node:fs";

const scorer = await import(process.argv[2]);
scorer.selfCheck();
const answers = JSON.parse(readFileSync(0, "utf8")).map((record) => {
    const cells = Object.entries(record).map(([name, cell]) => [name, Array.isArray(cell) ? Number(cell[0]) : cell]);
    try {
        return [scorer.score(Object.fromEntries(cells)), scorer.isAnomaly(new Map(cells))];
    } catch (problem) {
        return problem.message;
    }
});
console.log(JSON.stringify(answers));
