"""The sizes past which fifc refuses. docs/reference.md gives them to users."""

COLUMNS = 10_000
CATEGORIES = 1_000_000
CELL_BYTES = 1_000_000
LINE_BYTES = 16_000_000
JSON_CHARACTERS = 250_000_000  # in one document; JSON Lines have no limit
SPARSE_CELLS = 20_000_000  # empty ones, beyond 50 for each filled cell, in a table of records
TREES = 5_000
SAMPLE_SIZE = 65_536
DEPTH = 32
FOREST_ROWS = 8_388_608  # trees * sample size
MODEL_FILE_BYTES = 1_000_000_000
SPAN_ROWS = 1_000_000  # in one span of history
FORMULA_CHARACTERS = 10_000
FORMULA_PARTS = 200  # columns, numbers, operators and functions
CONDITION_CHARACTERS = 100_000
NESTING = 20  # of brackets, signs and powers in a formula or a condition
FORMULA_CODE = 100_000  # characters of one formula in generated source
EXPORT_NODES = 400_000  # in a forest, for a target that sets no limit of its own
FACTORS = 200  # learned by collaborative, or item features for content
RATING_ROWS = 1_000_000  # not a refusal: collaborative and content learn from a sample this large
# Not refusals: knn and lof keep an even sample of the training rows within these.
NEIGHBOUR_ROWS = 10_000
NEIGHBOUR_CELLS = 2_000_000
# Nor is this: of a label column, training keeps this many labels, the rarer class first.
COLUMN_LABELS = 20_000
JAVA_CATEGORIES = 200_000  # in all columns together
SQL_CATEGORIES = 10_000
SQL_NODES = 300_000
POSTGRES_COLUMNS = 1_500  # PostgreSQL itself allows 1,664 in a step of a query
SQLITE_COLUMNS = 1_990  # SQLite itself allows 2,000
SQLITE_NESTING = 10  # of CASE in CASE; before 3.46, its parser has a stack of 100

NOTE_CHARACTERS = 2_000
OVERRIDES = 200
