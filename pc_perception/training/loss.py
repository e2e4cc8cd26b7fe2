"""Weighted cross-entropy plus the Lovász surrogate of IoU, for labels that may be sets."""

import torch
from torch import Tensor


def memberships(class_sets: Tensor, classes: int) -> Tensor:
    """(N, classes) bool from a class map's (N,) bit sets."""
    return (class_sets[:, None] >> torch.arange(classes, device=class_sets.device) & 1).bool()


def log_likelihood(log_probability: Tensor, allowed: Tensor) -> Tensor:
    """(N,) the log of each point's probability of being in its set."""
    return log_probability.masked_fill(~allowed, -60.0).logsumexp(dim=1)


def segmentation_loss(
    logits: Tensor, allowed: Tensor, class_weights: Tensor | None, smoothing: float = 0.0
) -> Tensor:
    """A point is right if any of its `allowed` classes is chosen. Without weights, it is plain
    cross-entropy."""
    log_probability = logits.log_softmax(dim=1)
    likelihood = log_likelihood(log_probability, allowed)
    if smoothing:
        likelihood = likelihood.lerp(log_probability.mean(dim=1), smoothing)
    if class_weights is None:
        return -likelihood.mean()
    weight = torch.where(allowed, class_weights, torch.inf).amin(dim=1)
    cross_entropy = -(weight * likelihood).sum() / weight.sum()
    return cross_entropy + _lovasz(log_probability.exp(), allowed)


def _lovasz(probability: Tensor, allowed: Tensor) -> Tensor:
    """Berman et al. 2018. A point that may or may not be of a class takes no part in its term."""
    certain = allowed & (allowed.sum(dim=1, keepdim=True) == 1)
    present = certain.any(dim=0)
    errors = torch.where(certain, 1 - probability, probability * ~allowed).T[present]
    errors, order = errors.sort(dim=1, descending=True)
    truth = certain.T[present].gather(1, order).float()
    total = truth.sum(dim=1, keepdim=True)
    missed = 1 - (total - truth.cumsum(dim=1)) / (total + (1 - truth).cumsum(dim=1))
    steps = missed.diff(dim=1, prepend=missed.new_zeros(len(missed), 1))
    return (errors * steps).sum() / present.sum().clamp(min=1)
