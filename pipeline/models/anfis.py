"""ANFIS: first-order Sugeno rules from subtractive clustering, with hybrid training (Jang 1993)."""

from dataclasses import dataclass

import numpy as np

from pipeline.models.base import Model, State, StoredState
from pipeline.models.checks import check_count, check_positive
from pipeline.models.clustering import RADIUS, cluster_centres
from pipeline.models.scaling import Scale


@dataclass(frozen=True, eq=False)
class Rules:
    """One row a rule: Gaussian memberships, and a linear consequent with its constant last."""

    centres: np.ndarray
    widths: np.ndarray
    consequents: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return, for each row, the rules' outputs weighted by their firing strengths."""
        return np.einsum("nr,nr->n", firing(X, self.centres, self.widths), self.outputs(X))

    def outputs(self, X: np.ndarray) -> np.ndarray:
        """Return each rule's consequent at each row."""
        return consequent_terms(X) @ self.consequents.T


@dataclass(eq=False, repr=False)
class Anfis(Model):
    """`rules_` are those of the best epoch; `errors_` is each epoch's training RMSE, scaled."""

    # A cluster's radius is this share of each column's range. A smaller one gives more rules.
    radius: float = RADIUS
    n_epochs: int = 10
    first_step: float = 0.01
    # Least squares costs the square of this, so only the strongest clusters that fit become rules.
    # It allows the papers' case: a rule for each of 55 sites, with 14 factors.
    max_coefficients: int = 840
    # There may be far more coefficients than sites. These weigh their squares against the errors'.
    plane_penalty: float = 1.0
    rule_penalty: float = 0.1

    _chunk_rows = 1024

    def check_settings(self) -> None:
        check_positive("radius", self.radius)
        check_count("n_epochs", self.n_epochs, most=1000)
        check_positive("first_step", self.first_step)
        check_count("max_coefficients", self.max_coefficients, most=10_000)
        check_positive("plane_penalty", self.plane_penalty)
        check_positive("rule_penalty", self.rule_penalty)

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self.input_scale_ = Scale.unit_range(X)
        self.target_scale_ = Scale.unit_range(y)
        X = self.input_scale_.apply(X)
        y = self.target_scale_.apply(y)
        max_rules = max(1, self.max_coefficients // (X.shape[1] + 1))
        centres = X[cluster_centres(np.column_stack([X, y]), max_rules, self.radius)]
        widths = np.full_like(centres, self.radius / np.sqrt(8))
        self.rules_, self.errors_ = self._train(X, y, centres, widths)

    def _train(
        self, X: np.ndarray, y: np.ndarray, centres: np.ndarray, widths: np.ndarray
    ) -> tuple[Rules, list[float]]:
        """Alternate least squares for the consequents with a gradient step for the memberships."""
        step = self.first_step
        rules_by_epoch = []
        errors = []
        for _ in range(self.n_epochs):
            consequents = self._fit_consequents(X, y, firing(X, centres, widths))
            rules = Rules(centres, widths, consequents)
            rules_by_epoch.append(rules)
            errors.append(float(np.sqrt(np.mean((rules.predict(X) - y) ** 2))))
            slope = gradient(rules, X, y)
            length = np.linalg.norm(slope)
            if length < 1e-12:
                break
            step *= step_change(errors)
            centres, widths = np.array([centres, widths]) - step * slope / length
        return rules_by_epoch[int(np.argmin(errors))], errors

    def _fit_consequents(self, X: np.ndarray, y: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Fit a plane that all rules share, then each rule's departure from it.

        A rule may cover one site, which cannot fix a slope: there it keeps the shared one.
        """
        n_rows, n_rules = shares.shape
        terms = consequent_terms(X)
        plane = ridge(terms, y - y.mean(), self.plane_penalty)
        plane[-1] += y.mean()
        design = (shares[:, :, None] * terms[:, None, :]).reshape(n_rows, -1)
        departures = ridge(design, y - terms @ plane, self.rule_penalty)
        return plane + departures.reshape(n_rules, -1)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        # No rule was fitted beyond the sites' range, where its plane would run away.
        scaled = self.rules_.predict(self.input_scale_.apply(X).clip(0, 1))
        return self.target_scale_.undo(scaled.clip(0, 1))

    def _state(self) -> State:
        return {
            **self.input_scale_.state("input"),
            **self.target_scale_.state("target"),
            "membership_centres": self.rules_.centres,
            "membership_widths": self.rules_.widths,
            "consequents": self.rules_.consequents,
        }

    def _restore(self, state: StoredState) -> None:
        self.input_scale_ = Scale.restore(state, "input")
        self.target_scale_ = Scale.restore(state, "target")
        self.rules_ = Rules(
            centres=state["membership_centres"],
            widths=state["membership_widths"],
            consequents=state["consequents"],
        )


def consequent_terms(X: np.ndarray) -> np.ndarray:
    """Return the inputs and a one, centred so that the penalties favour neither end of a range."""
    return np.column_stack([X - 0.5, np.ones(len(X))])


def firing(X: np.ndarray, centres: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Return each rule's share of each row, normalised in log space lest a far row give 0 / 0."""
    precision = widths**-2.0
    log_strength = X @ (centres * precision).T - X**2 @ (precision.T / 2)
    log_strength -= (centres**2 * precision).sum(axis=1) / 2
    log_strength -= log_strength.max(axis=1, keepdims=True)
    # The floor changes no sum, and keeps out subnormal numbers, which are very slow.
    np.maximum(log_strength, -100, out=log_strength)
    strength = np.exp(log_strength, out=log_strength)
    return strength / strength.sum(axis=1, keepdims=True)


def ridge(design: np.ndarray, y: np.ndarray, penalty: float) -> np.ndarray:
    """Solve penalised least squares, by the smaller of its two equal systems."""
    rows, columns = design.shape
    if rows < columns:
        return design.T @ np.linalg.solve(design @ design.T + penalty * np.eye(rows), y)
    return np.linalg.solve(design.T @ design + penalty * np.eye(columns), y @ design)


def gradient(rules: Rules, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the gradient of half the sum of squared errors: by the centres, then the widths."""
    shares = firing(X, rules.centres, rules.widths)
    outputs = rules.outputs(X)
    predicted = (shares * outputs).sum(axis=1, keepdims=True)
    by_log_strength = (predicted - y[:, None]) * shares * (outputs - predicted)
    # These are its sums over the rows: alone, times x - centre, and times the square of that.
    totals = by_log_strength.sum(axis=0)[:, None]
    offsets = by_log_strength.T @ X - rules.centres * totals
    squares = by_log_strength.T @ X**2 - 2 * rules.centres * offsets - rules.centres**2 * totals
    return np.array([offsets / rules.widths**2, squares / rules.widths**3])


def step_change(errors: list[float]) -> float:
    """Apply Jang's rule: longer after four falls in a row, shorter after two rises and falls."""
    recent = np.sign(np.diff(errors[-5:])).tolist()
    if recent == [-1, -1, -1, -1]:
        return 1.1
    if recent == [1, -1, 1, -1]:
        return 0.9
    return 1.0
