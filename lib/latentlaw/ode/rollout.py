"""Fixed Tsit5 steps through the field network for LANES trajectories, forwards and backwards.

The field is `branches` networks of one shape, stored one after another. A first-order field has
one, which gives every derivative. A second-order field has one for each (position, velocity)
pair, which gives the acceleration.
"""

from typing import NamedTuple

import numpy as np

from latentlaw.ode import layers
from latentlaw.ode.layers import Net, output_at, slot_size, weight_count
from latentlaw.ode.simd import LANES, Pointer, inlined, kernel, load, splat, store
from latentlaw.ode.tableau import STAGES, TSIT5

A = TSIT5.a.astype(np.float32)
CHUNK = 24
"""Evaluations whose weight gradients are summed together: few enough to stay in cache."""


class Flow(NamedTuple):
    net: Net
    branches: int
    latents: int
    second_order: int


@inlined
def tape_size(flow: Flow, steps: int) -> int:
    """The length of one branch's tape: a slot for every stage of every step."""
    return steps * STAGES * slot_size(flow.net)


@kernel
def forward(
    flow: Flow, weights: Pointer, dt: Pointer, steps: int, controls: Pointer, offsets: Pointer,
    states: Pointer, tape: Pointer, slopes: Pointer,
) -> None:  # fmt: skip
    """Fill `states` (steps + 1, n rows) from its first entry, keeping every activation.

    Lane l reads its control from `controls + offsets[l]`.
    """
    net, n = flow.net, flow.latents
    size, drivers = slot_size(net), net.inputs - n
    for step in range(steps):
        h = states + step * n * LANES
        for stage in range(STAGES + 1):
            evaluation = step * STAGES + stage
            y = tape + evaluation * size if stage < STAGES else h + n * LANES
            for j in range(n):
                change = splat(0.0)
                for earlier in range(stage):
                    change = change + load(slopes + (earlier * n + j) * LANES) * A[stage, earlier]
                store(y + j * LANES, load(h + j * LANES) + change * dt[step])
            if stage == STAGES:
                break
            for c in range(drivers):
                for lane in range(LANES):
                    y[(n + c) * LANES + lane] = controls[offsets[lane] + evaluation * drivers + c]
            k = slopes + stage * n * LANES
            for branch in range(flow.branches):
                slot = y + branch * tape_size(flow, steps)
                for j in range(net.inputs if branch else 0):
                    store(slot + j * LANES, load(y + j * LANES))
                layers.forward(net, weights + branch * weight_count(net), slot)
                if flow.second_order:
                    store(k + 2 * branch * LANES, load(y + (2 * branch + 1) * LANES))
                    store(k + (2 * branch + 1) * LANES, load(slot + output_at(net)))
                else:
                    for j in range(n):
                        store(k + j * LANES, load(slot + (output_at(net) + j * LANES)))


@kernel
def backward(
    flow: Flow, weights: Pointer, gradient: Pointer, dt: Pointer, steps: int, adjoints: Pointer,
    tape: Pointer, deltas: Pointer, pulls: Pointer,
) -> None:  # fmt: skip
    """Differentiate `forward` exactly, adding the field's weight gradients.

    `adjoints` enters as the decoder's derivative at each state; its first entry leaves as the
    derivative with respect to the initial state. `pulls` holds the derivative with respect to
    each stage's input, then to the step's result, then to the stage's slope.
    """
    net, n = flow.net, flow.latents
    size = slot_size(net)
    dk = pulls + (STAGES + 1) * n * LANES
    for step in range(steps - 1, -1, -1):
        for j in range(n):
            store(pulls + (STAGES * n + j) * LANES, load(adjoints + ((step + 1) * n + j) * LANES))
        for stage in range(STAGES - 1, -1, -1):
            evaluation = step * STAGES + stage
            dy = pulls + stage * n * LANES
            for j in range(n):
                pull = splat(0.0)
                for later in range(stage + 1, STAGES + 1):
                    pull = pull + load(pulls + (later * n + j) * LANES) * A[later, stage]
                store(dk + j * LANES, pull * dt[step])
                store(dy + j * LANES, splat(0.0))
            for branch in range(flow.branches):
                shift = branch * weight_count(net)
                slot = tape + (branch * tape_size(flow, steps) + evaluation * size)
                delta = deltas + (branch * CHUNK + evaluation % CHUNK) * size
                if flow.second_order:
                    velocity = dy + (2 * branch + 1) * LANES
                    store(velocity, load(velocity) + load(dk + 2 * branch * LANES))
                    store(delta + output_at(net), load(dk + (2 * branch + 1) * LANES))
                else:
                    for j in range(n):
                        store(delta + (output_at(net) + j * LANES), load(dk + j * LANES))
                layers.backward(net, weights + shift, slot, delta)
                for j in range(n):
                    store(dy + j * LANES, load(dy + j * LANES) + load(delta + j * LANES))
                if evaluation % CHUNK == 0:
                    count = min(CHUNK, steps * STAGES - evaluation)
                    layers.accumulate(net, gradient + shift, slot, delta, count)
        for j in range(n):
            target = adjoints + (step * n + j) * LANES
            pull = load(target)
            for stage in range(STAGES + 1):
                pull = pull + load(pulls + (stage * n + j) * LANES)
            store(target, pull)
