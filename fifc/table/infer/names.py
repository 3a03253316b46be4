"""What a column's name says about it. Each pattern reads the name as lower-case words."""

import re

_THINGS = (
    "row|line|record|serial|order|invoice|account|acct|ticket|user|customer|session|request|event"
    "|transaction|txn?|employee|patient|doc|document|card|phone|case|policy|claim|check|cheque"
    "|receipt|voucher|reference|ref|po|part|batch|member|loan|contract|passenger|seq|sequence"
    "|vendor|supplier|client|cc|item|product|flight|fl|id|agency|registration|rep|store|merchant"
)
# Beside these words, NO is nitric oxide.
_MEASURES = r"conc|concentration|emissions?|mean|avg|max|min|pp[bm]|exhaled"
ID = re.compile(
    r"(?!(?:distinct|count|n) )"
    rf"(?:(?:.* )?(?:id|uuid|guid)|id .*|(?:.* )?(?:{_THINGS}) ?(?:id|no|nr|num|number|nbr)"
    rf"|(?:\w+ |\w{{4,}})(?:nummer|nr|referenz)|(?!.*\b(?:{_MEASURES})\b)[a-z ]{{3,}} no)"
)
# These name whom a row is about.
PERSON = re.compile(
    r"(?:customer|client|user|member|patient|employee|account|card|cardholder|subscriber|email)"
    r"(?: ?name)?"
)
PROCESS_ID = re.compile(r"(?:p?pid|tid|(?:process|thread) id)")
# A code tells what kind of row it is, where an id tells which row.
_CODE_ENDINGS = (
    r"(?:s|d|ds|src|dst)?port|(?:src|dst|orig|resp) pt?|proto(?:col)?|flags|ip(?: addr(?:ess)?)?"
    r"|type|(?!decode|encode)\w*code|\w+ cd|zip\d?|postal|plz|fips|insee|sku|isbn|ean|upc|imei"
    r"|mcc|naics|npi|ssn|siret|blz|iban|cost cent(?:er|re)|(?:gl|bank) account"
    rf"|(?:work|purchase|sales) order|(?:{_THINGS}) ref(?:erence)?"
    r"|(?:event|type|category|status|template|error|signature|rule|reason|action) ?id"
)
_WHOLE_CODE_NAMES = (
    "vendor|supplier|merchant|customer|store|agency|fund|asset|device|machine|station|phone"
    "|account|invoice|ticket|ref|reference"
)
_COUNTING = "of|per|in|on|to|by|from|with|count|ct|n|num|distinct|unique|total|avg"
CODE = re.compile(rf"(?!.*\b(?:{_COUNTING}) )(?:.* )?(?:{_CODE_ENDINGS})|{_WHOLE_CODE_NAMES}")
# These name an id only over values that are all different.
COUNTER = re.compile(r"|unnamed \d+|index(?: level \d+)?|idx|row|seq|serial|nr|pk|key|.* id .*")

TIME = re.compile(
    r"time|date|epoch|stamp|unix|clock|zeit"
    r"|\b(?:t|ts|dt|when|at|created|updated|seen|start|end)\b"
)
DATE = re.compile(r"\b(?:date|datetime|timestamp|datum)$")
ELAPSED = re.compile(r"\b(?:elapsed|uptime|steps?|ticks?)\b|^(?:seconds|secs?|millis)$")
DURATION = re.compile(
    r"duration|dauer|\b(?:dur|elapsed|length|latency|delay|spent|taken"
    r"|(?:up|down|run|life|cpu|wait|waiting|total|response|lap|talk|hold|idle|cycle) ?time)\b"
)
# These name amounts, which may be as large as a time since 1970.
AMOUNT = re.compile(
    r"\b(?:(?:up|down|run|life|cpu|wait|total|response) ?time|elapsed|duration|bytes|times"
    r"|\w+ to date)\b"
)

# These words mark a label wherever they stand, unless the name says that it counts something.
_VERDICT = (
    r"fraud|anomal|outlier|inlier|malicious|malware|phishing|launder|churn|abnormal|changepoint"
    r"|illicit|takeover|異常|不正|异常|ラベル|标签"
    r"|\b(?:labels?|verdict|truth|gt|attack|intrusion|spam|scam|fake|bot|failure|faulty?|theft"
    r"|defect(?:ive)?|suspicious|chargeback|bankrupt|attrition|breakdown|betrug)\b"
)
# These words have other uses, so they mark a label only when they are about the whole name.
_OUTCOME = (
    r"(?:(?:is|has|true|target|test|final|loan|binary) )?(?:class|target|y|outcome|results?|normal"
    r"|default(?:ed)?|fail(?:ed)?|pass fail|broken|benign|diagnosis|survived|exited|defects)"
    r"(?: (?:flag|type|cat|true|class|value|variable|payment.*))?"
)
LABEL = re.compile(
    rf"^(?!.*\b(?:count|num|n|prior|previous|past|rate|score)\b).*(?:{_VERDICT})|^{_OUTCOME}$"
)
# A column with such a name may be a status to watch, so it is a label only if it varies.
STATUS = re.compile(r"\b(?:fail\w*|defect\w*|broken|breakdown|default\w*|results?|outcome|bot)\b")
# A label with such a name tells what kind of anomaly a row is, so it may have many values.
LABEL_OF_KINDS = re.compile(
    rf"\blabels?$|^labels?\b|(?:{_VERDICT})\w* (?:type|cat|category|class|scenario|name|kind)$"
)


def words_of(heading: str) -> str:
    """The heading as lower-case words, so "isFlaggedFraud" is "is flagged fraud"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", heading)
    spaced = re.sub(r"(?<=\w) ?#$", " no", spaced)
    if not re.search(rf"\b(?:{_THINGS})[ _]no$", spaced.lower()):
        spaced = re.sub(r"(?<=[a-z][ _])NO$", "nitric oxide", spaced)
    return " ".join(re.findall(r"[^\W_]+", spaced)).lower()


def may_be_a_fact(heading: str) -> bool:
    """Whether a label's name may as well tell of the row's past or state, as `default` may."""
    words = words_of(heading)
    return bool(STATUS.search(words) and not re.search(_VERDICT, words))


def is_of_codes(heading: str) -> bool:
    words = words_of(heading)
    return any(pattern.fullmatch(words) for pattern in (ID, CODE, PROCESS_ID))
