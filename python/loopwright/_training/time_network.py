"""A network that corrects the count of each statement's cycles, and adds the statements' times up.

It need not learn how times add, and so carries over to programs with more stages than it has seen.
"""

import torch
from torch import Tensor, nn

from .network import LOGITS_PER_SHARE, lambda_rank

# Their mean is seldom as wrong about an odd program as each of them can be.
MEMBERS = 4
WIDTH = 128
DROPOUT = 0.05
LEAST_WEIGHT = 0.1
# In the logarithm of the speed. A larger error counts in proportion, not by its square.
SMALL_ERROR = 0.3


class TimeNetwork(nn.Module):
    def __init__(self, to_log_cycles: Tensor) -> None:
        """A row times `to_log_cycles` is the logarithm of its count of cycles, up to a constant."""
        super().__init__()
        self.to_log_cycles = to_log_cycles
        self.members = nn.ModuleList(
            nn.Sequential(
                nn.Linear(len(to_log_cycles), WIDTH),
                nn.ReLU(),
                nn.Linear(WIDTH, WIDTH),
                nn.ReLU(),
                nn.Linear(WIDTH, 1),
            )
            for _ in range(MEMBERS)
        )

    def forward(self, rows: Tensor, statements: Tensor) -> Tensor:
        """For each program and member, the logarithm of the speed."""
        thinned = nn.functional.dropout(rows, DROPOUT, self.training)
        corrections = torch.cat([member(thinned) for member in self.members], 1)
        times = (corrections + (rows @ self.to_log_cycles)[:, None]).double().exp()
        sums = times.new_zeros(len(statements), MEMBERS).index_add(
            0, torch.repeat_interleave(statements), times
        )
        return -sums.log().float()


def rank_and_log_error(scores: Tensor, shares: Tensor) -> Tensor:
    """Each member learns by itself. Fast programs weigh most, and a task's mean speed does not count."""
    weights = shares.clamp(min=LEAST_WEIGHT)[:, None]
    errors = scores - shares.log()[:, None]
    errors = errors - (weights * errors).sum(0) / weights.sum()
    losses = nn.functional.huber_loss(errors, torch.zeros_like(errors), reduction="none", delta=SMALL_ERROR)
    ranks = torch.stack([lambda_rank(LOGITS_PER_SHARE * own, shares) for own in scores.T])
    return (ranks + 2 * (weights * losses).sum(0)).mean()
