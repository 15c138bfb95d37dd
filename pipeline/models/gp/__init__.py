"""A Gaussian process over the factors and location, suited to a few dozen sites.

`features` scales the factors, and `warp` the target. `measurement` turns standard errors into
noise. `terms` names the terms of the covariance, and `kernels` evaluates them. `sampler` learns
their weights, `posterior` conditions the process on the sites, and `inducing` finds the few that
can stand for many. `model` joins these into an estimator. `refit` and `draws` give the possible
truths from which totals get their ranges.
"""

from pipeline.models.gp.model import GaussianProcess

__all__ = ["GaussianProcess"]
