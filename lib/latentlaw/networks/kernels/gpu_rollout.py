"""Fixed Tsit5 steps and their exact backward pass as Triton kernels, for many models at once.

One program carries TILE trajectories of one model through every step. Sizes are padded with
zeros to powers of two. The field's input z is the state followed by the control, and

    dh/dt = tanh(tanh(z W1 + b1) W2 + b2) W3 + b3 + z L,

where the constant L makes a velocity the derivative of its position in a second-order field.
With TRITON_INTERPRET=1 set before this module is imported, the kernels run on a CPU.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from latentlaw.ode import tableau

TILE: Any = tl.constexpr(16)
STAGES: Any = tl.constexpr(tableau.STAGES)
SIZES = ["count", "steps", "n", "c"]
"""Left to run time, so that one compilation serves every batch, length and dimension."""


@triton.jit
def _block(start: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr) -> tl.tensor:
    return start + tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]


@triton.jit
def _places(start: tl.tensor, P: tl.constexpr, W: tl.constexpr) -> tuple:
    """Pointers to W1, b1, W2, b2, W3 and b3, which follow one another from `start`."""
    second = start + (P + 1) * W
    third = second + (W + 1) * W
    return (
        _block(start, P, W), _block(start + P * W, 1, W),
        _block(second, W, W), _block(second + W * W, 1, W),
        _block(third, W, P), _block(third + W * P, 1, P),
    )  # fmt: skip


@triton.jit
def _dot(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.dot(a, b, input_precision="ieee")


@triton.jit
def _layer(x: tl.tensor, weight: tl.tensor, bias: tl.tensor) -> tl.tensor:
    return 2 * tl.sigmoid(2 * (_dot(x, weight) + bias)) - 1


@triton.jit(do_not_specialize=SIZES)
def _forward(
    weights: tl.tensor, links: tl.tensor, a: tl.tensor, dt: tl.tensor, controls: tl.tensor,
    states: tl.tensor, tape: tl.tensor, count: int, steps: int,
    n: int, c: int, P: tl.constexpr, W: tl.constexpr, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    """Fill `states` from its first sample, and keep every stage's input on `tape`."""
    model, column = tl.program_id(0).to(tl.int64), tl.arange(0, P)[None, :]
    lane = tl.program_id(1) * TILE + tl.arange(0, TILE)[:, None]
    run, live = model * count + lane, lane < count
    is_state, is_control = live & (column < n), live & (column >= n) & (column < n + c)
    p1, q1, p2, q2, p3, q3 = _places(weights + model * SIZE, P, W)
    w1, b1, w2, b2 = tl.load(p1), tl.load(q1), tl.load(p2), tl.load(q2)
    w3, b3, link = tl.load(p3), tl.load(q3), tl.load(_block(links + model * P * P, P, P))
    h = tl.load(states + run * (steps + 1) * n + column, is_state, 0.0)
    for step in range(steps):
        span, slopes = tl.load(dt + step), ()
        for stage in tl.static_range(STAGES):
            at = (run * steps + step) * STAGES + stage
            z = h + tl.load(controls + at * c + column - n, is_control, 0.0)
            for earlier in tl.static_range(stage):
                z += span * tl.load(a + stage * (STAGES + 1) + earlier) * slopes[earlier]  # type: ignore[misc]
            tl.store(tape + at * (n + c) + column, z, is_state | is_control)
            slope = _dot(_layer(_layer(z, w1, b1), w2, b2), w3) + b3 + _dot(z, link)
            slopes = slopes + (slope,)  # type: ignore[assignment]
        for stage in tl.static_range(STAGES):
            h += span * tl.load(a + STAGES * (STAGES + 1) + stage) * slopes[stage]  # type: ignore[misc]
        tl.store(states + (run * (steps + 1) + step + 1) * n + column, h, is_state)


@triton.jit(do_not_specialize=SIZES)
def _backward(
    weights: tl.tensor, links: tl.tensor, a: tl.tensor, dt: tl.tensor, tape: tl.tensor,
    adjoints: tl.tensor, initial: tl.tensor, gradients: tl.tensor, count: int, steps: int,
    n: int, c: int, P: tl.constexpr, W: tl.constexpr, SIZE: tl.constexpr,
) -> None:  # fmt: skip
    """From the derivatives by every state, those by the `initial` one and by the weights."""
    model, column = tl.program_id(0).to(tl.int64), tl.arange(0, P)[None, :]
    lane = tl.program_id(1) * TILE + tl.arange(0, TILE)[:, None]
    run, live = model * count + lane, lane < count
    is_state = live & (column < n)
    p1, q1, p2, q2, p3, q3 = _places(weights + model * SIZE, P, W)
    w1, b1, w2, b2 = tl.load(p1), tl.load(q1), tl.load(p2), tl.load(q2)
    w3, link = tl.load(p3), tl.load(_block(links + model * P * P, P, P))
    dw1, db1, dw2, db2 = tl.zeros_like(w1), tl.zeros_like(b1), tl.zeros_like(w2), tl.zeros_like(b2)
    dw3, db3 = tl.zeros_like(w3), tl.zeros((1, P), tl.float32)
    dh = tl.load(adjoints + (run * (steps + 1) + steps) * n + column, is_state, 0.0)
    for back in range(steps):
        step = steps - 1 - back
        span = tl.load(dt + step)
        stage_adjoints = (dh,)  # by the step's result, then by ever earlier stages
        for done in tl.static_range(STAGES):
            dk = tl.zeros_like(dh)
            for later in tl.static_range(done + 1):
                weight = tl.load(a + (STAGES - later) * (STAGES + 1) + STAGES - 1 - done)
                dk += span * weight * stage_adjoints[later]
            at = (run * steps + step) * STAGES + STAGES - 1 - done
            z = tl.load(tape + at * (n + c) + column, live & (column < n + c), 0.0)
            first = _layer(z, w1, b1)
            second = _layer(first, w2, b2)
            d2 = _dot(dk, tl.trans(w3)) * (1 - second * second)
            d1 = _dot(d2, tl.trans(w2)) * (1 - first * first)
            dw3, db3 = dw3 + _dot(tl.trans(second), dk), db3 + tl.sum(dk, 0)[None, :]
            dw2, db2 = dw2 + _dot(tl.trans(first), d2), db2 + tl.sum(d2, 0)[None, :]
            dw1, db1 = dw1 + _dot(tl.trans(z), d1), db1 + tl.sum(d1, 0)[None, :]
            dz = tl.where(is_state, _dot(d1, tl.trans(w1)) + _dot(dk, tl.trans(link)), 0.0)
            stage_adjoints = stage_adjoints + (dz,)  # type: ignore[assignment]
        dh = tl.load(adjoints + (run * (steps + 1) + step) * n + column, is_state, 0.0)
        for done in tl.static_range(STAGES + 1):
            dh += stage_adjoints[done]
    tl.store(initial + run * n + column, dh, is_state)
    tile = model * tl.num_programs(1) + tl.program_id(1)
    places, sums = _places(gradients + tile * SIZE, P, W), (dw1, db1, dw2, db2, dw3, db3)
    for i in tl.static_range(6):
        tl.store(places[i], sums[i])


def _launch(kernel: Any, grid: tuple[int, int], width: int, *arguments: Any) -> None:
    try:
        kernel[grid](*arguments, num_warps=4 if width <= 16 else 8)  # with fewer, registers spill
    except triton.OutOfResources as error:
        raise ValueError(
            f"the field is too wide for this card's {error.name}: it needs {error.required}, and "
            f"there is {error.limit}. Lower field_width, or use the CPU."
        ) from error


class Rollout(torch.autograd.Function):
    """States (M, B, I, N) from `h0` (M, B, N), under `controls` (M, B, I - 1, STAGES, C).

    `weights` (M, size) and `links` (M, P, P) hold the fields, of hidden width `width`.
    `a` is the tableau's matrix.
    """

    @staticmethod
    def forward(
        ctx: Any, weights: Tensor, h0: Tensor, controls: Tensor, links: Tensor, a: Tensor,
        dt: Tensor, width: int,
    ) -> Tensor:  # fmt: skip
        (models, count, n), steps, drivers = h0.shape, len(dt), controls.shape[-1]
        states = h0.new_empty(models, count, steps + 1, n)
        states[:, :, 0] = h0
        tape = h0.new_empty(models, count, steps * tableau.STAGES, n + drivers)
        ctx.grid, ctx.width = (models, triton.cdiv(count, TILE.value)), width
        ctx.sizes = (count, steps, n, drivers, links.shape[-1], width, weights.shape[1])
        # Always a copy: a view's address may be unaligned, and the kernels would compile again.
        weights = weights.clone(memory_format=torch.contiguous_format)
        ctx.save_for_backward(weights, links, a, dt, tape)
        source = controls.contiguous() if drivers else tape  # an empty tensor has no address
        _launch(_forward, ctx.grid, width, weights, links, a, dt, source, states, tape, *ctx.sizes)
        return states

    @staticmethod
    def backward(ctx: Any, *outputs: Tensor) -> tuple[Tensor | None, ...]:
        adjoints = outputs[0].contiguous()
        initial = adjoints.new_empty(*adjoints.shape[:2], adjoints.shape[3])
        gradients = adjoints.new_empty(*ctx.grid, ctx.sizes[-1])
        _launch(
            _backward,
            ctx.grid,
            ctx.width,
            *ctx.saved_tensors,
            adjoints,
            initial,
            gradients,
            *ctx.sizes,
        )
        return gradients.sum(dim=1), initial, None, None, None, None, None
