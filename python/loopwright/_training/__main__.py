"""Reads what src/tools/dataset/train.cpp sends on standard input, and writes the model to a given path."""

import json
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from .export import to_onnx
from .network import CostNetwork, lambda_rank, rank_and_error, squared_error
from .time_network import TimeNetwork, rank_and_log_error

# TenSet's.
BATCH_PROGRAMS = 512
LEARNING_RATE = 7e-4
WEIGHT_DECAY = 1e-6
LARGEST_GRADIENT = 0.5

LOSSES = {"mlp-rank": lambda_rank, "mlp-both": rank_and_error, "mlp-time": rank_and_log_error}


@dataclass(frozen=True)
class Task:
    rows: Tensor
    statements: Tensor
    shares: Tensor


def batches(tasks: list[Task]) -> Iterator[list[Task]]:
    """Of whole tasks, since only the programs of one task can be ranked against each other."""
    batch: list[Task] = []
    for position in torch.randperm(len(tasks)).tolist():
        batch.append(tasks[position])
        if sum(len(task.shares) for task in batch) >= BATCH_PROGRAMS:
            yield batch
            batch = []
    if batch:
        yield batch


def untrained(model: str, columns: list[str], scale: Tensor) -> CostNetwork | TimeNetwork:
    if model != "mlp-time":
        return CostNetwork(len(columns), recurrent=model == "lstm")
    is_cycles = torch.tensor([name == "program.own_cycles" for name in columns])
    return TimeNetwork(is_cycles * math.log(2) / scale)


def train(network: CostNetwork | TimeNetwork, tasks: list[Task], model: str, epochs: int) -> None:
    loss_of = LOSSES.get(model, squared_error)
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    annealing = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
    for epoch in range(epochs):
        total = 0.0
        for batch in batches(tasks):
            scores = network(
                torch.cat([task.rows for task in batch]), torch.cat([task.statements for task in batch])
            )
            by_task = scores.split([len(task.shares) for task in batch])
            loss = torch.stack(
                [loss_of(own, task.shares) for own, task in zip(by_task, batch, strict=True)]
            ).sum()
            optimiser.zero_grad()
            (loss / len(batch)).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), LARGEST_GRADIENT)
            optimiser.step()
            total += loss.item()
        annealing.step()
        print(f"epoch {epoch + 1} of {epochs}: loss {total / len(tasks):.4g} a task", file=sys.stderr)


def main() -> None:
    # Weight decay leaves idle weights so small that they would slow every step. Threads inherit this.
    torch.set_flush_denormal(True)
    request = json.loads(sys.stdin.buffer.readline())
    model, columns = request["model"], request["columns"]
    rows = torch.frombuffer(bytearray(sys.stdin.buffer.read()), dtype=torch.float32).view(-1, len(columns))
    if model == "mlp-time":
        # The shape of the whole graph says nothing of one statement's time, but would tell the tasks apart.
        kept = [position for position, name in enumerate(columns) if not name.startswith("graph.")]
        rows, columns = rows[:, kept], [columns[position] for position in kept]
    # A column that is seldom set has a tiny deviation, which would make it huge where it is.
    spread = torch.maximum(2.5 * rows.std(0), (rows.amax(0) - rows.amin(0)) / 4).clamp(min=1e-6)
    middle, scale = rows.mean(0), 1 / spread
    statements = torch.tensor(request["statements"]).split([len(shares) for shares in request["shares"]])
    by_task = ((rows - middle) * scale).split([int(counts.sum()) for counts in statements])
    tasks = list(map(Task, by_task, statements, map(torch.tensor, request["shares"])))

    torch.manual_seed(request["seed"])
    network = untrained(model, columns, scale)
    train(network, tasks, model, request["epochs"])
    file = Path(sys.argv[1])
    partial = file.with_name(file.name + ".partial")
    partial.write_bytes(to_onnx(network, columns, middle, scale).SerializeToString())
    partial.replace(file)


if __name__ == "__main__":
    main()
