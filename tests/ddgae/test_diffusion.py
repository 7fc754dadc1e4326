"""The mathematics of the noise and the loss, against enumeration and simulation."""

import itertools

import networkx as nx
import numpy as np
import pytest
import torch

from cotgraph.ddgae.data.graph import STEPS, UNKNOWN
from cotgraph.ddgae.diffusion import corrupt, edge_bound, edge_loss, label_loss, revival, survival
from tests.ddgae.examples import encoded, with_edge_labels

ALL_STEPS = torch.arange(1, STEPS + 1, dtype=torch.float64)


def transition(step):
    """q(x_step | x_{step-1}) from its own definition: [from, to], with 1 for present."""
    deleted = 1 / (STEPS - step + 1)
    return np.array([[1, 0], [deleted, 1 - deleted]])


def marginal(step):
    return np.linalg.multi_dot([np.eye(2), np.eye(2), *map(transition, range(1, step + 1))])


def posterior(step, clean):
    """q(x_{step-1} | x_step = 0, x_0 = clean), by Bayes' rule."""
    joint = marginal(step - 1)[clean] * transition(step)[:, 0]
    return joint / joint.sum()


@pytest.mark.parametrize("step", [1, 2, 13, STEPS])
def test_marginal_and_posterior_match_the_chain(step):
    assert survival(step) == pytest.approx(marginal(step)[1, 1])
    assert revival(step) == pytest.approx(posterior(step, clean=1)[1])


@pytest.mark.parametrize("step", [0, 8, 24, STEPS])
def test_corruption_keeps_the_expected_share_and_adds_nothing(step):
    graph = nx.gnp_random_graph(400, 0.1, seed=0)
    nx.set_node_attributes(graph, "C", "label")
    _, (clean,) = encoded(graph)
    noisy = corrupt(clean, step, np.random.default_rng(0))
    assert len(noisy.edges) / len(clean.edges) == pytest.approx(1 - step / STEPS, abs=0.02)
    assert np.mean(noisy.labels != UNKNOWN) == pytest.approx(1 - step / STEPS, abs=0.07)
    assert set(map(tuple, noisy.edges)) <= set(map(tuple, clean.edges))


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_noise_is_symmetric_only_without_direction(kind):
    _, (clean,) = encoded(nx.complete_graph(12, kind))
    edges = corrupt(clean, STEPS // 2, np.random.default_rng(0)).edges
    assert (sorted(edges[:, ::-1].tolist()) == edges.tolist()) == (kind is nx.Graph)


@pytest.mark.parametrize(("step", "clean"), list(itertools.product([1, 2, 17, STEPS], [0, 1])))
def test_bound_is_the_divergence_of_the_enumerated_posteriors(step, clean):
    guess = 0.3
    true = posterior(step, clean)
    model = guess * posterior(step, 1) + (1 - guess) * posterior(step, 0)
    divergence = sum(q * np.log(q / p) for q, p in zip(true, model, strict=True) if q)
    logit, target, steps = torch.tensor([np.log(guess / (1 - guess)), clean, step])
    assert edge_bound(logit, target, steps).item() == pytest.approx(divergence)


@pytest.mark.parametrize("clean", [0.0, 1.0])
def test_a_perfect_decoder_has_no_loss(clean):
    logits = torch.full_like(ALL_STEPS, 60 if clean else -60)
    assert edge_loss(logits, torch.full_like(logits, clean), ALL_STEPS).abs().max() < 1e-9


@pytest.mark.parametrize("clean", [0, 1])
def test_the_terms_add_up_to_a_bound_on_the_likelihood(clean):
    guesses = torch.linspace(0.2, 0.9, STEPS, dtype=torch.float64)
    never_revived = (1 - guesses / ALL_STEPS).prod()
    likelihood = 1 - never_revived if clean else never_revived
    missing = 1 - survival(ALL_STEPS) * clean
    terms = edge_bound(guesses.logit(), torch.full_like(guesses, clean), ALL_STEPS)
    gap = (missing * terms).sum() + likelihood.log()
    # An absent edge has one possible history, so there the bound is exact.
    assert gap > 0.01 if clean else abs(gap) < 1e-9


@pytest.mark.parametrize("step", [1.0, 2.0])
def test_a_confidently_wrong_decoder_has_finite_gradients(step):
    logits = torch.tensor([500.0, -500.0], requires_grad=True)
    total = edge_loss(logits, torch.tensor([0.0, 1.0]), torch.tensor(step)).sum()
    total.backward()
    assert total.isfinite()
    assert logits.grad[0] > 0 > logits.grad[1]


def test_label_loss_is_the_divergence_plus_the_cross_entropy():
    step, guess = 5, torch.tensor([0.2, 0.5, 0.3])
    true = torch.tensor([1 - 1 / step, 0, 1 / step, 0])  # still missing, or one of three labels
    model = torch.cat([true[:1], guess / step])
    expected = STEPS * torch.xlogy(true, true / model).sum() - guess[1].log()
    found = label_loss(guess.log()[None], torch.tensor([1]), torch.tensor([float(step)]))
    assert found.item() == pytest.approx(expected.item(), rel=1e-5)


def test_an_edge_keeps_its_label_for_as_long_as_it_stays():
    _, (clean,) = encoded(with_edge_labels(nx.complete_graph(12)))
    noisy = corrupt(clean, STEPS // 2, np.random.default_rng(0))
    before, after = (
        set(map(tuple, np.column_stack([g.edges, g.edge_labels]))) for g in (clean, noisy)
    )
    assert after < before
