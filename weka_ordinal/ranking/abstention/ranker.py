"""A ranker that predicts a partial order by abstaining on uncertain pairs."""

import warnings
from dataclasses import replace
from numbers import Real
from typing import Any, Literal

import numpy as np
from joblib import Parallel, delayed

from weka_ordinal.base.calibration import build_calibration_set
from weka_ordinal.base.external import check_target_supported, clone_with_seed, fit_learner
from weka_ordinal.base.ranker import RankingEstimator
from weka_ordinal.base.ranking_data import RankingTrainingData
from weka_ordinal.common.errors import AbstentionWarning, InputError, check_choice, format_option
from weka_ordinal.common.limits import check_max_size
from weka_ordinal.common.messages import LearnerName, Message
from weka_ordinal.common.progress import track_progress
from weka_ordinal.common.validation import check_counts
from weka_ordinal.data.training_data import RankingPrediction
from weka_ordinal.ranking.abstention import risk
from weka_ordinal.ranking.abstention.predictor import AbstainingPredictor, BootstrapEnsemble
from weka_ordinal.ranking.base import Ranker
from weka_ordinal.ranking.pairwise.ranker import PairwiseRanker
from weka_ordinal.ranking.partial_orders import PROBABILITY_VOTERS, Support, check_threshold
from weka_ordinal.ranking.predictor import get_predictor
from weka_ordinal.ranking.stacking.ranker import LabelRanker

_DEFAULT_MEMBERS = 10  # as in Cheng and Hüllermeier's paper
_MAX_MEMBERS, _MAX_DRAWS = 10_000, 50_000_000
_HOLDOUT_FACTOR = 3  # multiplies the minimum number of held-out rows that can certify max_error


class AbstainingRanker(RankingEstimator):
    """Predicts a strict partial order: the pairs whose support reaches a threshold.

    Parameters
    ----------
    ranker : ranker, optional
        Any estimator that fits on and predicts positions. The default is the paper's
        `PairwiseRanker()`, or the recommended `LabelRanker()` if `max_error` is set.
    method : "auto", "votes" or "probabilities"
        Support is the fraction of bootstrap rankers that agree, as in Cheng and Hüllermeier's
        paper, or one ranker's pairwise probability. Unless `n_members` is set, "auto" uses the
        probabilities of built-in rankers other than `PairwiseRanker`, and with `max_error` those
        of any ranker that has them.
    n_members : int, optional
        The number of rankers that vote; 10 by default.
    threshold : float in (0.5, 1]
        One fit serves every threshold: see `predict`.
    max_error : float in (0, 0.5), optional
        Choose the threshold on held-out rows so that, with probability `confidence`, at most this
        fraction of the predicted pairs is wrong. If the rows cannot certify that, the ranker
        abstains on every pair and warns.
    confidence : float in (0, 1)
    max_weight : float, optional
        With `max_error`, the maximum weight of a new row, or total weight of a new group. By
        default, the maximum in the training data.
    calibration_size : float in (0, 1), optional
        The fraction of rows or groups to hold out and not refit on, so the guarantee is exact. By
        default a quarter. If that is too few rows, five folds are held out in turn and the ranker
        is refitted on all rows; the guarantee is then approximate.
    random_state : int, optional
        Seeds the samples, the held-out rows and any unseeded part of the ranker. The result is
        the same at any `n_jobs`.

    Attributes
    ----------
    ranker_ : ranker
        Fitted on all rows that are not permanently held out.
    sample_counts_ : array of shape (members, rows)
        The count of each of those rows in each member's bootstrap sample.
    calibration_ : Calibration or None
        With `max_error`, the chosen threshold, the held-out scores and the reason.

    References
    ----------
    W. Cheng and E. Hüllermeier, "Label ranking with partial abstention using ensemble learning",
    ECML PKDD workshop on preference learning, 2009.

    W. Cheng, E. Hüllermeier, W. Waegeman and V. Welker, "Label ranking with partial abstention
    based on thresholded probabilistic models", NIPS 2012.

    A. Angelopoulos, S. Bates, E. Candès, M. Jordan and L. Lei, "Learn then test: calibrating
    predictive algorithms to achieve risk control", 2021.

    Examples
    --------
    >>> X, Y = [[0]] * 20, [[1, 2, 3], [1, 3, 2]] * 10
    >>> model = AbstainingRanker(threshold=1.0, random_state=0).fit(X, Y)
    >>> model.predict([[0]]).astype(int).tolist()
    [[[0, 1, 1], [0, 0, 0], [0, 0, 0]]]
    """

    calibration_: risk.Calibration | None
    predictor_: AbstainingPredictor

    def __init__(
        self,
        ranker: Any = None,
        *,
        method: Literal["auto", "votes", "probabilities"] = "auto",
        n_members: int | None = None,
        threshold: float = 0.7,
        max_error: float | None = None,
        confidence: float = 0.9,
        max_weight: float | None = None,
        calibration_size: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.ranker = ranker
        self.method = method
        self.n_members = n_members
        self.threshold = threshold
        self.max_error = max_error
        self.confidence = confidence
        self.max_weight = max_weight
        self.calibration_size = calibration_size
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def committee_(self) -> BootstrapEnsemble:
        return self.predictor_.members

    @property
    def voters_(self) -> int:
        """The denominator of the support."""
        return self.predictor_.voters

    @property
    def threshold_(self) -> float | None:
        """The effective threshold. None abstains on every pair."""
        return self.threshold if self.calibration_ is None else self.calibration_.threshold

    @property
    def base_ranker(self) -> Any:
        """The unfitted ranker, with the default filled in."""
        if self.ranker is not None:
            return self.ranker
        voting = self.max_error is None or self.n_members or self.method == "votes"
        return PairwiseRanker() if voting else LabelRanker()

    @property
    def member_count(self) -> int:
        """The number of rankers that vote, or 0 if support is a probability."""
        uses_votes = self.method == "votes"
        if self.method == "auto":
            ranker = self.base_ranker
            has_model = isinstance(ranker, Ranker) and not isinstance(ranker, PairwiseRanker)
            can_calibrate = self.max_error is not None and hasattr(ranker, "predict_proba")
            uses_votes = bool(self.n_members) or not (has_model or can_calibrate)
        return (self.n_members or _DEFAULT_MEMBERS) if uses_votes else 0

    def predict(self, X: Any, threshold: float | None = None) -> np.ndarray:
        """Predict a strict partial order for each row.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, columns)
        threshold : float in (0.5, 1], optional
            Overrides the fitted threshold. The `max_error` guarantee then does not apply.

        Returns
        -------
        bool array of shape (rows, labels, labels)
            `[r, i, j]` says that label i precedes label j.
        """
        support = self.support(X)  # raises NotFittedError before threshold_ is read
        return support.compute_preferences(self.threshold_ if threshold is None else threshold)

    def predict_ranking(self, X: Any) -> np.ndarray:
        """Return the positions (rows, labels) predicted by `ranker_`, which never abstains."""
        criteria = self._encode_rows(X)
        return self.ranker_.predict(criteria)

    def predict_encoded(self, X: Any) -> RankingPrediction:
        criteria = self._encode_rows(X)
        return replace(self.predictor_, threshold=self.threshold_).predict_encoded(criteria)

    def support(self, X: Any) -> Support:
        """Return the support of each pair, which defines the partial orders at every threshold."""
        criteria = self._encode_rows(X)
        return self.predictor_.compute_support(criteria)

    def _fit(self, rows: RankingTrainingData) -> None:
        self._check_options()
        rng = np.random.default_rng(self.random_state)
        self.calibration_ = None
        if self.max_error is None:
            self._fit_ranker(rows, rng)
            return
        max_weight = risk.find_max_cluster_weight(rows, self.max_weight)
        min_rows = risk.compute_min_rows(self.max_error, self.confidence)
        holdout = build_calibration_set(
            rows,
            lambda train: self._fit_ranker(RankingTrainingData.from_training_data(train), rng),
            lambda fitted, criteria: fitted.compute_support(criteria).votes,
            rng,
            calibration_size=self.calibration_size,
            min_holdout_size=_HOLDOUT_FACTOR * min_rows / max_weight.mean_fraction,
        )
        self.calibration_ = risk.calibrate_threshold(
            holdout, self.voters_, max_weight, self.max_error, self.confidence
        )
        self.predictor_ = replace(holdout.fitted, threshold=self.calibration_.threshold)
        if self.calibration_.threshold is None:
            warnings.warn(self.calibration_.reason, AbstentionWarning, stacklevel=4)

    def _fit_ranker(
        self, rows: RankingTrainingData, rng: np.random.Generator
    ) -> AbstainingPredictor:
        n_members, n_rows = self.member_count, len(rows)
        sizes = {"members": (n_members, min(_MAX_MEMBERS, _MAX_DRAWS // n_rows))}
        hint = Message(t"Decrease {format_option('n_members')}.")
        check_max_size("The ensemble for this many rows", sizes, hint)
        draws = rng.integers(n_rows, size=(n_members, n_rows))
        draws += n_rows * np.arange(n_members)[:, None]
        self.sample_counts_ = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
        self.ranker_, predictors = self._fit_ensemble(rows, rng)
        members = BootstrapEnsemble(predictors)
        ranker, voters = get_predictor(self.ranker_), n_members or PROBABILITY_VOTERS
        connected, threshold = rows.find_connected_labels(), float(self.threshold)
        self.predictor_ = AbstainingPredictor(ranker, members, voters, connected, threshold)
        return self.predictor_

    def _fit_ensemble(
        self, rows: RankingTrainingData, rng: np.random.Generator
    ) -> tuple[Any, tuple[Any, ...]]:
        """Return the ranker fitted on all `rows`, and the predictors of the bootstrap samples."""
        ranker, counts = self.base_ranker, self.sample_counts_
        is_native = isinstance(ranker, PairwiseRanker) and ranker.estimator is None
        if is_native and not ranker.ties and len(counts):
            fitted = type(ranker)(**ranker.get_params(deep=False))
            return fitted, (fitted.fit_bootstrap(rows, counts),)

        def fit_sample(seed: int, row_counts: np.ndarray) -> Any:
            member = clone_with_seed(ranker, seed)
            if isinstance(ranker, LabelRanker):  # duplicates would leak into its held-out rows
                return fit_learner(member, replace(rows, weights=rows.weights * row_counts))
            return fit_learner(member, rows.take_rows(np.repeat(np.arange(len(rows)), row_counts)))

        seeds = rng.integers(2**31, size=len(counts) + 1)  # drawn first, so n_jobs has no effect
        jobs = map(delayed(fit_sample), seeds, [np.ones(len(rows), int), *counts], strict=True)
        fits = Parallel(self.n_jobs, prefer="threads", return_as="generator")(jobs)
        if len(counts):
            fits = track_progress(fits, "Fitting members", len(seeds))
        fitted, *members = fits
        return fitted, tuple(map(get_predictor, members))

    def _check_options(self) -> None:
        check_choice("method", self.method, ("auto", "votes", "probabilities"))
        check_threshold(self.threshold)
        if self.n_members is not None:
            check_counts(1, **{format_option("n_members"): self.n_members})
            if self.method == "probabilities":
                raise InputError(
                    t"{format_option('n_members', self.n_members)} needs votes, not "
                    t"{format_option('method', 'probabilities')}."
                )
        limits = {"max_error": 0.5, "confidence": 1, "calibration_size": 1, "max_weight": np.inf}
        for name, limit in limits.items():
            value = getattr(self, name)
            is_unset = value is None and name != "confidence"
            if not (is_unset or (isinstance(value, Real) and 0 < float(value) < limit)):
                option = format_option(name)
                raise InputError(t"{option} must be above 0 and below {limit}, not {value!r}.")
        check_target_supported(self.base_ranker, "rankings")
        if not (self.member_count or hasattr(self.base_ranker, "predict_proba")):
            raise InputError(
                t"{LearnerName(type(self.base_ranker).__name__)} gives no pairwise probabilities. "
                t"Use {format_option('method', 'votes')}."
            )
