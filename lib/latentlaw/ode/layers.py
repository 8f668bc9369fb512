"""A two-hidden-layer network on rows of LANES samples, with its exact backward pass.

One evaluation uses a *slot* of consecutive rows: inputs, both hidden layers, outputs. A slot of
the same shape holds the loss's derivative with respect to each of them.
"""

from typing import NamedTuple

from latentlaw.ode.simd import (
    HALF,
    LANES,
    Pointer,
    Row,
    if_greater,
    inlined,
    kernel,
    load,
    load_half,
    splat,
    splat_half,
    store,
    total,
)


class Net(NamedTuple):
    """A network's sizes, and where its weights start in the flat parameter vector."""

    start: int
    inputs: int
    width: int
    outputs: int
    relu: int


@inlined
def slot_size(net: Net) -> int:
    return (net.inputs + 2 * net.width + net.outputs) * LANES


@inlined
def output_at(net: Net) -> int:
    return (net.inputs + 2 * net.width) * LANES


@inlined
def weight_count(net: Net) -> int:
    return net.width * (net.inputs + net.width + net.outputs + 2) + net.outputs


@inlined
def _layer(net: Net, index: int) -> tuple[int, int, int, int]:
    """A layer's first weight, the first row of its input, and its input and output sizes."""
    if index == 0:
        return net.start, 0, net.inputs, net.width
    first = net.start + net.width * (net.inputs + 1 + (index - 1) * (net.width + 1))
    row = net.inputs + (index - 1) * net.width
    return first, row, net.width, net.width if index == 1 else net.outputs


@inlined
def tanh(x: Row) -> Row:
    """A minimax rational fit on |x| < 8, good to float32's rounding."""
    x = if_greater(x, 8.0, 8.0, x)
    x = if_greater(-8.0, x, -8.0, x)
    s = x * x
    top = ((1.529228926e-08 * s + 2.193901194e-05) * s + 3.574306849e-03) * s + 1.344678995e-01
    low = ((8.547627857e-07 * s + 3.415707796e-04) * s + 2.617477946e-02) * s + 4.678011926e-01
    return x * (top * s + 1.0) / (low * s + 1.0)


@inlined
def _product(
    w: Pointer, across: int, along: int, x: Pointer, inputs: int, y: Pointer, outputs: int,
    bias: Pointer, biased: bool,
) -> None:  # fmt: skip
    """y[o] = bias[o] + sum of w[o * across + i * along] x[i], four outputs at a time."""
    blocked = outputs - outputs % 4
    for o in range(0, blocked, 4):
        a = b = c = d = splat(0.0)
        if biased:
            a, b, c, d = splat(bias[o]), splat(bias[o + 1]), splat(bias[o + 2]), splat(bias[o + 3])
        block = w + o * across
        for i in range(inputs):
            row, column = load(x + i * LANES), block + i * along
            a = a + row * column[0]
            b = b + row * column[across]
            c = c + row * column[2 * across]
            d = d + row * column[3 * across]
        store(y + o * LANES, a)
        store(y + (o + 1) * LANES, b)
        store(y + (o + 2) * LANES, c)
        store(y + (o + 3) * LANES, d)
    for o in range(blocked, outputs):
        a = splat(bias[o]) if biased else splat(0.0)
        for i in range(inputs):
            a = a + load(x + i * LANES) * w[o * across + i * along]
        store(y + o * LANES, a)


@kernel
def forward(net: Net, weights: Pointer, slot: Pointer) -> None:
    """Fill a slot from its input rows."""
    for index in range(3):
        first, row, inputs, outputs = _layer(net, index)
        w, x = weights + first, slot + row * LANES
        y = x + inputs * LANES
        _product(w, inputs, 1, x, inputs, y, outputs, w + inputs * outputs, True)
        if index < 2 and net.relu:
            for o in range(outputs):
                value = load(y + o * LANES)
                store(y + o * LANES, if_greater(0.0, value, 0.0, value))
        elif index < 2:
            for o in range(outputs):
                store(y + o * LANES, tanh(load(y + o * LANES)))


@kernel
def backward(net: Net, weights: Pointer, slot: Pointer, delta: Pointer) -> None:
    """Fill the derivatives in `delta` from its output rows."""
    for index in range(2, -1, -1):
        first, row, inputs, outputs = _layer(net, index)
        w, x, dx = weights + first, slot + row * LANES, delta + row * LANES
        _product(w, 1, inputs, dx + inputs * LANES, outputs, dx, inputs, w, False)
        if index > 0 and net.relu:
            for i in range(inputs):
                value, slope = load(x + i * LANES), load(dx + i * LANES)
                store(dx + i * LANES, if_greater(value, 0.0, slope, 0.0))
        elif index > 0:
            for i in range(inputs):
                value, slope = load(x + i * LANES), load(dx + i * LANES)
                store(dx + i * LANES, slope * (1.0 - value * value))


@inlined
def _outer(
    out: Pointer, across: int, along: int, p: Pointer, p_rows: int, q: Pointer, q_rows: int,
    count: int, stride: int,
) -> None:  # fmt: skip
    """out[i * across + j * along] += p[i] . q[j] over `count` slots, in blocks of 4 by 2.

    A block that overhangs the edge repeats the last row and drops the result.
    """
    for i in range(0, p_rows, 4):
        p0, p1 = p + i * LANES, p + min(i + 1, p_rows - 1) * LANES
        p2, p3 = p + min(i + 2, p_rows - 1) * LANES, p + min(i + 3, p_rows - 1) * LANES
        for j in range(0, q_rows, 2):
            q0, q1 = q + j * LANES, q + min(j + 1, q_rows - 1) * LANES
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat_half(0.0)
            for slot in range(count):
                for half in range(2):
                    at = slot * stride + half * HALF
                    u, v = load_half(q0 + at), load_half(q1 + at)
                    w, x = load_half(p0 + at), load_half(p1 + at)
                    y, z = load_half(p2 + at), load_half(p3 + at)
                    a0, a1, a2, a3 = a0 + u * w, a1 + u * x, a2 + u * y, a3 + u * z
                    b0, b1, b2, b3 = b0 + v * w, b1 + v * x, b2 + v * y, b3 + v * z
            first = (total(a0), total(a1), total(a2), total(a3))
            second = (total(b0), total(b1), total(b2), total(b3))
            for k in range(min(4, p_rows - i)):
                out[(i + k) * across + j * along] += first[k]
                if j + 1 < q_rows:
                    out[(i + k) * across + (j + 1) * along] += second[k]


@kernel
def accumulate(net: Net, gradient: Pointer, slots: Pointer, deltas: Pointer, count: int) -> None:
    """Add the weight gradients of `count` consecutive evaluations."""
    stride = slot_size(net)
    for index in range(3):
        first, row, inputs, outputs = _layer(net, index)
        out, x, dy = gradient + first, slots + row * LANES, deltas + (row + inputs) * LANES
        if index < 2:
            _outer(out, inputs, 1, dy, outputs, x, inputs, count, stride)
        else:
            _outer(out, 1, inputs, x, inputs, dy, outputs, count, stride)
        for o in range(outputs):
            row_sum = splat(0.0)
            for slot in range(count):
                row_sum = row_sum + load(dy + (slot * stride + o * LANES))
            out[inputs * outputs + o] += total(row_sum)
