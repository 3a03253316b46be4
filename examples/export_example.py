"""Write generated/example: a small taught model and its Cython source, for people to read.

The model is trained only if its file is absent, so that the source changes only with the templates.
"""

from pathlib import Path

import fifc

folder = Path(__file__).parents[1] / "generated" / "example"
if not (folder / "model.fifc").exists():
    data = Path(__file__).with_name("synthetic_traffic.csv")
    model = fifc.train(data, ignore="host", trees=8, sample_size=64)
    hosts = [line.split("-")[0] for line in data.read_text().splitlines()[1:]]
    verdicts: list[str | None] = [None] * len(hosts)
    oddest_first = model.score(data).argsort()[::-1]
    for kind, verdict, count in (("backup", "normal", 3), ("beacon", "anomaly", 2)):
        for row in [row for row in oddest_first if hosts[row] == kind][:count]:
            verdicts[row] = verdict
    model.teach(data, verdicts, by="example")
    folder.mkdir(parents=True, exist_ok=True)
    model.save(folder / "model.fifc")
fifc.load(folder / "model.fifc").export(target="cython", out=folder)
