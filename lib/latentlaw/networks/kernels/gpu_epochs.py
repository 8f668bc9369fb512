"""Minibatch epochs for many trainers at once. On a GPU, a whole step is one CUDA graph."""

from collections.abc import Sequence

import numpy as np
import torch

from latentlaw.networks.kernels.gpu_loss import Ensemble
from latentlaw.networks.training import Plan, Trainer, make_optimizer

WARM_UP = 3
"""Steps run eagerly before capture, to compile the kernels and create the optimizer's state."""


class Fleet:
    """Trainers at the same epoch, whose jobs share a `Job.schedule`.

    Each keeps its own weights, optimizer state and random stream, so it can be saved alone.
    """

    def __init__(self, trainers: Sequence[Trainer]) -> None:
        self.trainers, leader = trainers, trainers[0]
        self.ensemble = Ensemble(
            [t.model for t in trainers],
            [t.flat for t in trainers],
            [t.data for t in trainers],
            [t.settings for t in trainers],
        )
        like, size = leader.flat.detach(), min(leader.settings.batch_size, len(leader.train))
        # A captured step reads and writes only these tensors, which are updated in place.
        self.batch = like.new_zeros(len(trainers), size, dtype=torch.long)
        self.weight = like.new_zeros(size, len(leader.data.t))
        self.epsilon = like.new_zeros(len(trainers), size, self.ensemble.used.shape[-1])
        self.rate, self.total = like.new_zeros(()), like.new_zeros(len(trainers))
        self.stage: object = None

    def _begin_stage(self, name: str) -> None:
        self.optimizer = make_optimizer(name, [t.flat for t in self.trainers])
        self.optimizer.param_groups[0]["lr"] = self.rate
        for trainer in self.trainers:
            assert isinstance(trainer.optimizer, torch.optim.Optimizer)
            self.optimizer.state[trainer.flat] = trainer.optimizer.state[trainer.flat]
        self.stage, self.steps = self.trainers[0].optimizer, 0
        self.graph: torch.cuda.CUDAGraph | None = None
        self.anchors = [t.anchors for t in self.trainers]

    def _step(self) -> None:
        error, _, _ = self.ensemble.evaluate(self.batch, self.weight, self.epsilon, learn=True)
        self.total += error * self.weight[:, 0].sum()
        for trainer in self.trainers:
            trainer.add_priors()
            trainer.clip()
        self.optimizer.step()

    def _run_step(self) -> None:
        self.steps += 1
        if not self.total.is_cuda:
            self._step()
        elif self.steps <= WARM_UP:
            side = torch.cuda.Stream()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                self._step()
            torch.cuda.current_stream().wait_stream(side)
        else:
            if self.graph is None:
                self.graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(self.graph):
                    self._step()
            self.graph.replay()

    def descend(self, name: str, plans: Sequence[Plan]) -> list[float]:
        """One epoch; returns each trainer's mean error."""
        if self.stage is not self.trainers[0].optimizer:
            self._begin_stage(name)
        for trainer, kept in zip(self.trainers, self.anchors, strict=True):
            for tensor, fresh in zip(kept or (), trainer.anchors or (), strict=True):
                tensor.copy_(fresh)
            trainer.anchors = kept
        orders = torch.tensor(np.stack([plan.order for plan in plans]), device=self.batch.device)
        noise = self.epsilon.new_zeros(*orders.shape, self.epsilon.shape[2])
        for m, plan in enumerate(plans):
            if plan.epsilon is not None:
                noise[m, :, : plan.epsilon.shape[1]] = noise.new_tensor(plan.epsilon)
        self.rate.fill_(plans[0].rate)
        self.total.zero_()
        size = len(self.weight)
        for rows, epsilon in zip(orders.split(size, dim=1), noise.split(size, dim=1), strict=True):
            live = rows.shape[1]
            self.batch[:, :live], self.epsilon[:, :live] = rows, epsilon
            self.weight.zero_()[:live, : plans[0].length] = 1
            self._run_step()
        return (self.total / orders.shape[1]).tolist()
