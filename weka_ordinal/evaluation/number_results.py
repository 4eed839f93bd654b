"""The evaluation of a regressor."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from weka_ordinal.display.report import KeyValueTable, Report, format_directions, format_statistic
from weka_ordinal.evaluation.results import Evaluation


class NumberEvaluation(Evaluation):
    """An `Evaluation` on a continuous target."""

    @property
    def predictions(self) -> np.ndarray:
        """Each tested row's predicted value, in file order."""
        return self._run_inputs[0].prediction.values

    @cached_property
    def directions(self) -> dict[str, int] | None:
        """The most frequent directions over the folds, or None for a learner without any."""
        if self._directions_by_fold.empty:
            return None
        return self._directions_by_fold.mode().iloc[0].astype(int).to_dict()

    def get_json_fields(self) -> dict[str, Any]:
        fields = {"directions": self.directions, "predictions": self.predictions}
        return super().get_json_fields() | fields

    def build_report(self) -> Report:
        data, settings = self.data, {"Target": f"{self.data.target}: {self.data.target_type}"}
        if self.directions:
            settings["Directions"] = format_directions(self.directions)
        scores = {self.scorers[name].title: format_statistic(x) for name, x in self.scores.items()}
        summary = KeyValueTable("=== Summary, in the target's units ===", scores)
        return self._assemble_report(f"{self.learner} on {data.name}", settings, [summary])

    def _collect_target_notes(self) -> list[str]:
        note = "The learned directions differ between folds. The most frequent is shown."
        return [note] * (len(self._directions_by_fold.drop_duplicates()) > 1)

    @cached_property
    def _directions_by_fold(self) -> pd.DataFrame:
        names = [*map(str, self.data.X.columns)]
        by_fold = [fold.directions for fold in self._folds]
        return pd.DataFrame([d for d in by_fold if np.shape(d) == (len(names),)], columns=names)
