"""A neural network with one hidden layer of tanh neurons."""

from dataclasses import dataclass

import numpy as np
from sklearn.neural_network import MLPRegressor

from pipeline.models.base import Model, State, StoredState
from pipeline.models.checks import check_count, check_positive
from pipeline.models.scaling import Scale


@dataclass(eq=False, repr=False)
class Network(Model):
    """Standardised inputs and target, with weight decay: 465 weights would memorise 38 sites.

    The decay is the variance of the noise over the prior variance of a weight. For x factors, half
    of the target's variance is taken as noise, and 1 / x as the prior, which keeps the sum of x
    inputs where tanh bends. It does not grow with the rows, so more sites allow a finer fit.
    """

    # None is the papers' 2x + 1 for x factors.
    n_neurons: int | None = None
    # None is x / 2.
    weight_decay: float | None = None

    def check_settings(self) -> None:
        if self.n_neurons is not None:
            check_count("n_neurons", self.n_neurons, most=1000)
        if self.weight_decay is not None:
            check_positive("weight_decay", self.weight_decay)

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        n_factors = X.shape[1]
        self.input_scale_ = Scale.standard(X)
        self.target_scale_ = Scale.standard(y)
        network = MLPRegressor(
            hidden_layer_sizes=(self.n_neurons or 2 * n_factors + 1,),
            activation="tanh",
            solver="lbfgs",
            alpha=self.weight_decay or n_factors / 2,
            # The decay makes training converge long before this limit, so there is no warning to
            # silence, which could not be done safely on threads.
            max_iter=15_000,
            tol=1e-3,
            random_state=self.random_state,
        )
        network.fit(self.input_scale_.apply(X), self.target_scale_.apply(y))
        self.hidden_weights_, self.output_weights_ = network.coefs_
        self.hidden_biases_, self.output_bias_ = network.intercepts_

    def _predict(self, X: np.ndarray) -> np.ndarray:
        hidden = self.input_scale_.apply(X) @ self.hidden_weights_
        hidden += self.hidden_biases_
        np.tanh(hidden, out=hidden)
        output = hidden @ self.output_weights_ + self.output_bias_
        return self.target_scale_.undo(output.ravel())

    def _state(self) -> State:
        return {
            **self.input_scale_.state("input"),
            **self.target_scale_.state("target"),
            "hidden_weights": self.hidden_weights_,
            "hidden_biases": self.hidden_biases_,
            "output_weights": self.output_weights_,
            "output_bias": self.output_bias_,
        }

    def _restore(self, state: StoredState) -> None:
        self.input_scale_ = Scale.restore(state, "input")
        self.target_scale_ = Scale.restore(state, "target")
        self.hidden_weights_ = state["hidden_weights"]
        self.hidden_biases_ = state["hidden_biases"]
        self.output_weights_ = state["output_weights"]
        self.output_bias_ = state["output_bias"]
