"""Export of a model as one SELECT that adds the user's labels to a table's rows."""

from weka_ordinal.common.errors import InputError, check_choice, format_option
from weka_ordinal.common.limits import check_max_size
from weka_ordinal.io.parsing.cells import format_value
from weka_ordinal.model.export.sql_predictors import SQL_CONVERTERS, define_points
from weka_ordinal.model.export.sql_query import INVALID, OBSERVED, Query, make_case, make_lookup
from weka_ordinal.model.record import ModelRecord
from weka_ordinal.ordinal.scorecard.predictor import ScorecardPredictor

DIALECTS = ("sqlite", "duckdb", "postgres", "postgresql")
MAX_COLUMNS = 300  # each has four intermediate columns, and PostgreSQL allows 1,664


def format_sql(record: ModelRecord, table: str, dialect: str, points: bool) -> str:
    """Return the query that `Model.to_sql` describes."""
    if type(record.base) not in SQL_CONVERTERS:
        learners = ", ".join(dict(SQL_CONVERTERS.values()))
        raise InputError(
            t"{record.learner_name} has no SQL export. Supported learners: {learners}."
        )
    if points and not isinstance(record.base, ScorecardPredictor):
        raise InputError(t"{format_option('points')} needs a scorecard, not {record.learner_name}.")
    check_choice("dialect", dialect, DIALECTS)
    parts = table.split(".") if isinstance(table, str) else [""]
    if not all(parts) or len(parts) > 3:
        raise InputError(t"{format_option('table')} must be NAME or SCHEMA.NAME, not {table!r}.")
    schema, query = record.schema, Query(dialect.removesuffix("ql"))
    sizes = {"columns": (len(schema.columns), MAX_COLUMNS)}
    check_max_size("A model in SQL", sizes, "Fit it on fewer columns.")

    columns = [query.read_column(schema, c, record.training.options) for c in schema.columns]
    # A query cannot raise for one row, so a row that Python would reject gets NULL.
    required = [c for c, mask in zip(columns, record.required_column_mask, strict=True) if mask]
    checks = [(column.state.eq(INVALID), 0) for column in columns]
    checks += [(column.state.eq(OBSERVED), 1) for column in required]
    is_predicted = query.define("is predicted", make_case(checks, 0)).eq(1)
    code = query.define("class", SQL_CONVERTERS[type(record.base)][1](query, record.base, columns))
    labels = list(record.target_type.names)
    if not all(type(label) in (int, float, bool) for label in labels):
        labels = [*map(format_value, labels)]
    outputs = {"label": make_case(make_lookup(code, dict(enumerate(labels))))}
    if points:
        outputs["points"] = define_points(query, record.base, columns)
    used_names, named = {name.lower() for name in schema.names}, {}
    for name, value in outputs.items():
        while name in used_names:
            name += "_"
        named[name] = make_case([(is_predicted.copy(), value)])
    if "\0" in (sql := query.format_select(parts, named)):
        raise InputError("A name or a level holds the character NUL, which SQL cannot express.")
    return sql
