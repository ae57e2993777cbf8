"""The predictors that a list of students must never name."""

import numpy as np

from engine.checks.sensitive_columns import is_sensitive
from engine.config.study import ColumnRole
from engine.scoring.predictor_groups import PredictorGroups
from engine.tables.arrays import BoolArray
from engine.tables.sensitive_vocabulary import is_sensitive_name, mentions_sensitive_group
from engine.tables.table import Table


def find_sensitive_mask(predictors: PredictorGroups, cohort_table: Table) -> BoolArray:
    """Return the features that are sensitive, or derive from a sensitive or audit-only column.

    The columns are tested again, in the study and in `cohort_table`: a saved run holds the results
    of an earlier version's tests, and a cohort may have levels that the study did not.
    """
    prepared_data = predictors.analysis.prepared_data

    def is_sensitive_column(name: str) -> bool:
        plan = prepared_data.check_report.column_plans.get(name)
        columns = (prepared_data.table.find_column(name), cohort_table.find_column(name))
        return (
            bool(plan and (plan.is_sensitive or plan.role is ColumnRole.AUDIT))
            or is_sensitive_name(name)
            or any(map(is_sensitive, filter(None, columns)))
        )

    def is_sensitive_feature(name: str) -> bool:
        source_names = [name, prepared_data.find_option_question(name)]
        if aggregate := predictors.aggregates.get(name):
            source_names += [aggregate.spec.column, aggregate.spec.per]
            if any(map(mentions_sensitive_group, aggregate.spec.values)):
                return True
        return any(map(is_sensitive_column, filter(None, source_names)))

    return np.array([is_sensitive_feature(feature.name) for feature in predictors.features])
