"""Eq. 12 and its gradient in one compiled call: encoder, rollout, decoder and back."""

from typing import NamedTuple

import numpy as np

from latentlaw.networks.kernels import cpu_rollout, layers
from latentlaw.networks.kernels.cpu_rollout import CHUNK, Flow, Path
from latentlaw.networks.kernels.layers import Net, output_at, slot_size
from latentlaw.networks.kernels.simd import LANES, Pointer, inlined, kernel, load, pointer, store
from latentlaw.ode.tableau import STAGES


class Arrays(NamedTuple):
    """A scaled data set, as contiguous float32."""

    seen: np.ndarray  # (K, encoder inputs)
    x: np.ndarray  # (K, I, J)
    mask: np.ndarray  # (K, I, J), 1 where observed
    controls: np.ndarray  # (K, intervals, STAGES, C)
    dt: np.ndarray  # (intervals,), of which a whole number lie between two samples


class Workspace(NamedTuple):
    encoded: np.ndarray
    tape: np.ndarray
    decoded: np.ndarray
    deltas: np.ndarray
    states: np.ndarray
    adjoints: np.ndarray
    stages: np.ndarray
    dense_adjoints: np.ndarray
    nodes: np.ndarray


def workspace(encoder: Net, flow: Flow, decoder: Net, length: int) -> Workspace:
    """Scratch memory for trajectories of up to `length` grid nodes, aligned to cache lines."""

    def rows(count: int) -> np.ndarray:
        block = np.zeros((count + 1) * LANES, np.float32)
        return block[-(block.ctypes.data // 4) % LANES :]

    encode, field, decode = (
        net.inputs + 2 * net.width + net.outputs for net in (encoder, flow.net, decoder)
    )
    return Workspace(
        encoded=rows(encode),
        tape=rows(flow.branches * length * STAGES * field),
        decoded=rows(CHUNK * decode),
        deltas=rows(max(encode, CHUNK * decode, CHUNK * field * flow.branches)),
        states=rows(length * flow.latents),
        adjoints=rows(length * flow.latents),
        stages=rows((STAGES + 2) * flow.latents),
        dense_adjoints=rows(length * STAGES * flow.latents),
        nodes=np.zeros(length + 1, np.int64),
    )


@inlined
def _substeps(data: Arrays) -> int:
    return len(data.dt) // (data.x.shape[1] - 1)


@inlined
def _pair(n: int, j: int, m: int) -> int:
    """Where the product of latents j and m <= j lies in the decoder's slot."""
    return (n + j * (j + 1) // 2 + m) * LANES


@kernel
def _decode(
    net: Net, n: int, weights: Pointer, gradient: Pointer, data: Arrays, chosen: np.ndarray,
    live: int, length: int, scale: float, work: Workspace, learn: bool,
) -> float:  # fmt: skip
    """The summed squared error of the decoded states; with `learn`, also its derivatives.

    A decoder with fewer inputs than there are latents reads the positions. One with more also
    takes their products.
    """
    read, size, out = min(n, net.inputs), slot_size(net), output_at(net)
    stride, paired = n // read * LANES, n * (net.inputs > n)
    states, adjoints = pointer(work.states), pointer(work.adjoints)
    slots, deltas = pointer(work.decoded), pointer(work.deltas)
    error, apart = 0.0, _substeps(data) * n * LANES
    for i in range(length):
        slot, delta = slots + i % CHUNK * size, deltas + i % CHUNK * size
        for j in range(read):
            store(slot + j * LANES, load(states + (i * apart + j * stride)))
        for j in range(paired):
            for m in range(j + 1):
                store(slot + _pair(n, j, m), load(slot + j * LANES) * load(slot + m * LANES))
        layers.forward(net, weights, slot)
        for j in range(net.outputs):
            for lane in range(LANES):
                k, at = chosen[lane], out + j * LANES + lane
                miss = (slot[at] - data.x[k, i, j]) * data.mask[k, i, j] if lane < live else 0.0
                error += miss * miss
                delta[at] = 2 * scale * miss
        if learn:
            layers.backward(net, weights, slot, delta)
            for j in range(paired):
                for m in range(j + 1):
                    both = load(delta + _pair(n, j, m))
                    cpu_rollout.add(delta + j * LANES, slot + m * LANES, 1, both)
                    cpu_rollout.add(delta + m * LANES, slot + j * LANES, 1, both)
            for j in range(read):
                store(adjoints + (i * apart + j * stride), load(delta + j * LANES))
            if i % CHUNK == CHUNK - 1 or i == length - 1:
                layers.accumulate(net, gradient, slots, deltas, i % CHUNK + 1)
    return error


@kernel
def loss(
    encoder: Net, flow: Flow, decoder: Net, theta: np.ndarray, slope: np.ndarray, data: Arrays,
    batch: np.ndarray, length: int, epsilon: np.ndarray, beta: float, prior_width: float,
    limit: float, tolerance: float, work: Workspace, visited: np.ndarray, learn: bool,
) -> tuple[float, float]:  # fmt: skip
    """The mean squared error and the mean KL term of `batch` over its first `length` samples.

    With `learn`, `slope` receives the gradient of their sum, weighted by `beta`, with respect
    to `theta`. `visited` (any number, I, n) receives the first trajectories' latent states.
    log sigma saturates at `limit`.
    """
    n, count, substeps = flow.latents, len(batch), _substeps(data)
    path = Path(pointer(data.dt), (length - 1) * substeps, pointer(work.nodes))
    weights, gradient, dense_adjoints = pointer(theta), pointer(slope), pointer(work.dense_adjoints)
    encoded, states, stages = pointer(work.encoded), pointer(work.states), pointer(work.stages)
    tape, deltas, adjoints = pointer(work.tape), pointer(work.deltas), pointer(work.adjoints)
    out, precision = output_at(encoder), 1 / prior_width**2
    observed = 0.0
    for k in batch:
        row = pointer(data.mask) + k * data.mask.shape[1] * decoder.outputs
        for i in range(length * decoder.outputs):
            observed += row[i]
    scale = 1 / max(observed, 1.0)
    if learn:
        slope[:] = 0
    chosen, offsets = np.empty(LANES, np.int64), np.empty(LANES, np.int64)
    error = divergence = 0.0
    for first in range(0, count, LANES):
        live = min(LANES, count - first)
        for lane in range(LANES):
            k = chosen[lane] = batch[first + min(lane, live - 1)]
            offsets[lane] = k * data.controls.shape[1] * STAGES * data.controls.shape[3]
            for i in range(encoder.inputs):
                encoded[i * LANES + lane] = data.seen[k, i]
        layers.forward(encoder, weights, encoded)
        for j in range(n):
            for lane in range(LANES):
                at = out + j * LANES + lane
                log_sigma = limit * np.tanh(encoded[at + n * LANES] / limit)
                mu, sigma = encoded[at], np.exp(log_sigma)
                encoded[at + n * LANES] = log_sigma
                states[j * LANES + lane] = mu + sigma * epsilon[first + min(lane, live - 1), j]
                if lane < live:
                    divergence += (mu * mu + sigma * sigma) * precision / 2 - log_sigma
        controls, lanes = pointer(data.controls), pointer(offsets)
        steps = cpu_rollout.forward(
            flow, weights, path, tolerance, controls, lanes, states, tape, stages
        )
        for lane in range(min(live, len(visited) - first)):
            for i in range(length):
                for j in range(n):
                    visited[first + lane, i, j] = states[(i * substeps * n + j) * LANES + lane]
        work.adjoints[: (path.intervals + 1) * n * LANES] = 0
        error += _decode(
            decoder, n, weights, gradient, data, chosen, live, length, scale, work, learn
        )
        if not learn:
            continue
        cpu_rollout.backward(
            flow, weights, gradient, path, steps, adjoints, tape, deltas, stages, dense_adjoints
        )
        for j in range(n):
            for lane in range(LANES):
                at = out + j * LANES + lane
                mu, log_sigma = encoded[at], encoded[at + n * LANES]
                sigma, saturation = np.exp(log_sigma), 1 - (log_sigma / limit) ** 2
                d_h0, share = adjoints[j * LANES + lane], beta / count if lane < live else 0.0
                d_noise = d_h0 * sigma * epsilon[first + min(lane, live - 1), j]
                d_log_sigma = d_noise + share * (sigma * sigma * precision - 1)
                deltas[at] = d_h0 + share * mu * precision
                deltas[at + n * LANES] = saturation * d_log_sigma
        layers.backward(encoder, weights, encoded, deltas)
        layers.accumulate(encoder, gradient, encoded, deltas, 1)
    return error * scale, divergence / count
