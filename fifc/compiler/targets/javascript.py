"""The JavaScript target's spellings."""

import json

from fifc.compiler.language import TYPES, Language
from fifc.compiler.targets.java import JAVA

_SPELLINGS = {
    **JAVA.spellings,
    "==": "{0} === {1}",
    "blank": "Number.isNaN({0})",
    "score_of": "2 ** (-{0} / {1})",
    "function": "function {0} {{",
    "let": "let {0} = {1};",
    "array": "const {0} = new Array({1}).fill(NaN);",
    "for": "for (let {0} = 0; {0} < {1}; {0}++) {{",
    "table start": "const {0} = new Float64Array([",
    "table line": "    {0},{1}",
    "table break": "",
    "table end": "]);",
}
JAVASCRIPT = Language(
    json.dumps,
    _SPELLINGS,
    dict.fromkeys(TYPES, "{0}"),
    frozenset(("features", "json", "model_id", "threshold")),
    rename=str.upper,
    largest_function=20_000,  # V8 does not optimise a function of over 60 KB of bytecode.
)
