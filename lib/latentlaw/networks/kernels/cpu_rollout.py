"""Tsit5 steps through the field network for LANES trajectories, forwards and backwards.

The field is `branches` networks of one shape, stored one after another. A first-order field has
one, which gives every derivative. A second-order field has one for each (position, velocity)
pair, which gives the acceleration. The inputs are h, u and, with a shortcut, their products.

A step ends on a node of the time grid. With a tolerance it may cross several intervals, as its
error estimate allows, and the nodes on the way come from the dense output. Without, it crosses one.
"""

from typing import NamedTuple

import numpy as np

from latentlaw.networks.kernels import layers
from latentlaw.networks.kernels.layers import Net, output_at, slot_size, weight_count
from latentlaw.networks.kernels.simd import (
    LANES,
    Pointer,
    inlined,
    kernel,
    load,
    splat,
    store,
    total,
)
from latentlaw.ode.tableau import STAGES, TSIT5

A, ERROR, DENSE = TSIT5.a.astype(np.float32), TSIT5.error.astype(np.float32), TSIT5.dense
CHUNK = 24
"""Evaluations whose weight gradients are summed together: few enough to stay in cache."""


class Flow(NamedTuple):
    net: Net
    branches: int
    latents: int
    second_order: int
    controls: int


class Path(NamedTuple):
    """The grid's intervals, and the node at which each step begins, which `forward` fills."""

    dt: Pointer
    intervals: int
    nodes: Pointer


@inlined
def tape_size(flow: Flow, path: Path) -> int:
    """The length of one branch's tape: a slot for every evaluation that a path can need."""
    return (path.intervals * STAGES + 1) * slot_size(flow.net)


@inlined
def _duration(path: Path, first: int, last: int) -> np.float32:
    elapsed = np.float32(0)
    for node in range(first, last):
        elapsed += path.dt[node]
    return elapsed


@inlined
def _dense(stage: int, share: float) -> float:
    weight = 0.0
    for power in range(DENSE.shape[1] - 1, -1, -1):
        weight = (weight + DENSE[stage, power]) * share
    return weight


@inlined
def _slope(flow: Flow, weights: Pointer, y: Pointer, branch_size: int, k: Pointer) -> None:
    """The field at the input rows of the first branch's slot `y`, into the rows `k`."""
    net = flow.net
    for branch in range(flow.branches):
        slot = y + branch * branch_size
        for j in range(net.inputs if branch else 0):
            store(slot + j * LANES, load(y + j * LANES))
        layers.forward(net, weights + branch * weight_count(net), slot)
        if flow.second_order:
            store(k + 2 * branch * LANES, load(y + (2 * branch + 1) * LANES))
            store(k + (2 * branch + 1) * LANES, load(slot + output_at(net)))
        else:
            for j in range(flow.latents):
                store(k + j * LANES, load(slot + (output_at(net) + j * LANES)))


@inlined
def _error(n: int, h: Pointer, slopes: Pointer, dt: float) -> float:
    """The RMS of a step's error estimate, relative to the state where that is large."""
    squares = splat(0.0)
    for j in range(n):
        error, state = splat(0.0), load(h + j * LANES)
        for stage in range(STAGES + 1):
            error = error + load(slopes + (stage * n + j) * LANES) * ERROR[stage]
        squares = squares + error * error / (1.0 + state * state)
    return dt * np.sqrt(total(squares) / (n * LANES))


@kernel
def forward(
    flow: Flow, weights: Pointer, path: Path, tolerance: float, controls: Pointer,
    offsets: Pointer, states: Pointer, tape: Pointer, slopes: Pointer,
) -> int:  # fmt: skip
    """Fill `states` (intervals + 1, n rows) from its first entry, and count the steps taken.

    Every activation is kept. Lane l reads its control from `controls + offsets[l]`; with a
    `tolerance`, that must be constant.
    """
    net, n = flow.net, flow.latents
    size, drivers = slot_size(net), flow.controls
    step, node, span, fresh = 0, 0, 1, True
    while node < path.intervals:
        path.nodes[step], end = node, min(node + span, path.intervals)
        h, dt = states + node * n * LANES, _duration(path, node, end)
        for stage in range(0 if fresh else 1, STAGES + 1):
            y = tape + (step * STAGES + stage) * size
            for j in range(n):
                change = splat(0.0)
                for earlier in range(stage):
                    change = change + load(slopes + (earlier * n + j) * LANES) * A[stage, earlier]
                store(y + j * LANES, load(h + j * LANES) + change * dt)
            moment = min(node * STAGES + stage, path.intervals * STAGES - 1)
            for c in range(drivers):
                for lane in range(LANES):
                    y[(n + c) * LANES + lane] = controls[offsets[lane] + moment * drivers + c]
                for j in range(n * net.shortcut):
                    both = load(y + j * LANES) * load(y + (n + c) * LANES)
                    store(y + (n + drivers + c * n + j) * LANES, both)
            _slope(flow, weights, y, tape_size(flow, path), slopes + stage * n * LANES)
        fresh = False
        if tolerance:
            excess = _error(n, h, slopes, dt) / tolerance
            growth = min(4.0, 0.9 * excess**-0.2) if excess < np.inf else 0.0
            span = max(1, int((end - node) * growth))
            if end - node > 1 and not excess <= 1:
                continue
        for inner in range(node + 1, end):
            share, state = _duration(path, node, inner) / dt, states + inner * n * LANES
            for stage in range(STAGES + 1):
                weight, start = dt * _dense(stage, share), state if stage else h
                for j in range(n):
                    change = load(slopes + (stage * n + j) * LANES) * weight
                    store(state + j * LANES, load(start + j * LANES) + change)
        step, node = step + 1, end
        for j in range(n):
            store(states + (end * n + j) * LANES, load(tape + (step * STAGES * size + j * LANES)))
            store(slopes + j * LANES, load(slopes + (STAGES * n + j) * LANES))
    path.nodes[step] = path.nodes[step + 1] = node
    return step


@inlined
def _gather(n: int, path: Path, steps: int, adjoints: Pointer, dense_adjoints: Pointer) -> None:
    """Hand the derivatives at interpolated nodes to their step's first state, and to its slopes."""
    for row in range((steps * STAGES + 1) * n):
        store(dense_adjoints + row * LANES, splat(0.0))
    for step in range(steps):
        node, end = path.nodes[step], path.nodes[step + 1]
        dt = _duration(path, node, end)
        for inner in range(node + 1, end):
            share, source = _duration(path, node, inner) / dt, adjoints + inner * n * LANES
            add(adjoints + node * n * LANES, source, n, 1.0)
            for stage in range(STAGES + 1):
                target = dense_adjoints + (step * STAGES + stage) * n * LANES
                add(target, source, n, dt * _dense(stage, share))


@inlined
def add(target: Pointer, source: Pointer, rows: int, weight: float) -> None:
    for j in range(rows):
        store(target + j * LANES, load(target + j * LANES) + load(source + j * LANES) * weight)


@kernel
def backward(
    flow: Flow, weights: Pointer, gradient: Pointer, path: Path, steps: int, adjoints: Pointer,
    tape: Pointer, deltas: Pointer, stage_adjoints: Pointer, dense_adjoints: Pointer,
) -> None:  # fmt: skip
    """Differentiate `forward` exactly, with its steps held fixed, adding the weight gradients.

    `adjoints` enters as the decoder's derivative at each state; its first entry leaves as the
    derivative with respect to the initial state. `stage_adjoints` holds the derivative with
    respect to each stage's input, then to the step's result, then to the stage's slope;
    `dense_adjoints`, to every slope through the dense output. The last slope of all is the only
    stage of a step of no length.
    """
    net, n = flow.net, flow.latents
    size, dk = slot_size(net), stage_adjoints + (STAGES + 1) * n * LANES
    _gather(n, path, steps, adjoints, dense_adjoints)
    for row in range((STAGES + 1) * n):
        store(stage_adjoints + row * LANES, splat(0.0))
    for step in range(steps, -1, -1):
        node = path.nodes[step]
        dt = _duration(path, node, path.nodes[step + 1])
        for stage in range(STAGES - 1 if step < steps else 0, -1, -1):
            evaluation = step * STAGES + stage
            dy = stage_adjoints + stage * n * LANES
            for j in range(n):
                row = splat(0.0)
                for later in range(stage + 1, STAGES + 1):
                    row = row + load(stage_adjoints + (later * n + j) * LANES) * A[later, stage]
                store(
                    dk + j * LANES, row * dt + load(dense_adjoints + (evaluation * n + j) * LANES)
                )
                store(dy + j * LANES, splat(0.0))
            for branch in range(flow.branches):
                shift = branch * weight_count(net)
                slot = tape + (branch * tape_size(flow, path) + evaluation * size)
                delta = deltas + (branch * CHUNK + evaluation % CHUNK) * size
                if flow.second_order:
                    add(dy + (2 * branch + 1) * LANES, dk + 2 * branch * LANES, 1, 1.0)
                    store(delta + output_at(net), load(dk + (2 * branch + 1) * LANES))
                else:
                    for j in range(n):
                        store(delta + (output_at(net) + j * LANES), load(dk + j * LANES))
                layers.backward(net, weights + shift, slot, delta)
                add(dy, delta, n, 1.0)
                for c in range(flow.controls * net.shortcut):
                    products = delta + (n + flow.controls + c * n) * LANES
                    add(dy, products, n, load(slot + (n + c) * LANES))
                if evaluation % CHUNK == 0:
                    count = min(CHUNK, steps * STAGES + 1 - evaluation)
                    layers.accumulate(net, gradient + shift, slot, delta, count)
        target = adjoints + node * n * LANES
        for stage in range(STAGES + 1):
            add(target, stage_adjoints + stage * n * LANES, n, 1.0)
        for j in range(n):
            store(stage_adjoints + (STAGES * n + j) * LANES, load(target + j * LANES))
