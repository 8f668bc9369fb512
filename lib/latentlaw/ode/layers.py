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
    biased: bool,
) -> None:  # fmt: skip
    """y[o] = bias[o] + sum of w[o * across + i * along] x[i], four outputs at a time."""
    blocked, bias = outputs - outputs % 4, w + inputs * outputs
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


@inlined
def _step(x: Row) -> Row:
    """ReLU's slope. Selecting in place instead would compile to slow masked stores."""
    return if_greater(x, 0.0, 1.0, 0.0)


@inlined
def _activate(y: Pointer, rows: int, relu: int) -> None:
    if relu:
        for o in range(rows):
            value = load(y + o * LANES)
            store(y + o * LANES, value * _step(value))
    else:
        for o in range(rows):
            store(y + o * LANES, tanh(load(y + o * LANES)))


@inlined
def _deactivate(y: Pointer, dy: Pointer, rows: int, relu: int) -> None:
    if relu:
        for o in range(rows):
            store(dy + o * LANES, load(dy + o * LANES) * _step(load(y + o * LANES)))
    else:
        for o in range(rows):
            value = load(y + o * LANES)
            store(dy + o * LANES, load(dy + o * LANES) * (1.0 - value * value))


@inlined
def _matrices(net: Net, weights: Pointer) -> tuple[Pointer, Pointer, Pointer]:
    """Where each layer's matrix starts; its bias follows it."""
    first, width = weights + net.start, net.width
    second = first + width * (net.inputs + 1)
    return first, second, second + width * (width + 1)


@inlined
def _rows(net: Net, slot: Pointer) -> tuple[Pointer, Pointer, Pointer]:
    """Where a slot's two hidden layers and its outputs start."""
    first = slot + net.inputs * LANES
    return first, first + net.width * LANES, slot + output_at(net)


@kernel
def forward(net: Net, weights: Pointer, slot: Pointer) -> None:
    """Fill a slot from its input rows."""
    width = net.width
    (w1, w2, w3), (a, b, y) = _matrices(net, weights), _rows(net, slot)
    _product(w1, net.inputs, 1, slot, net.inputs, a, width, True)
    _activate(a, width, net.relu)
    _product(w2, width, 1, a, width, b, width, True)
    _activate(b, width, net.relu)
    _product(w3, width, 1, b, width, y, net.outputs, True)


@kernel
def backward(net: Net, weights: Pointer, slot: Pointer, delta: Pointer) -> None:
    """Fill the derivatives in `delta` from its output rows."""
    width = net.width
    w1, w2, w3 = _matrices(net, weights)
    (a, b, _), (da, db, dy) = _rows(net, slot), _rows(net, delta)
    _product(w3, 1, width, dy, net.outputs, db, width, False)
    _deactivate(b, db, width, net.relu)
    _product(w2, 1, width, db, width, da, width, False)
    _deactivate(a, da, width, net.relu)
    _product(w1, 1, net.inputs, da, width, delta, net.inputs, False)


@inlined
def _deposit(out: Pointer, across: int, room: int, a: Row, b: Row, c: Row, d: Row) -> None:
    out[0] += total(a)
    if room > 1:
        out[across] += total(b)
    if room > 2:
        out[2 * across] += total(c)
    if room > 3:
        out[3 * across] += total(d)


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
            corner = out + (i * across + j * along)
            _deposit(corner, across, p_rows - i, a0, a1, a2, a3)
            if j + 1 < q_rows:
                _deposit(corner + along, across, p_rows - i, b0, b1, b2, b3)


@inlined
def _sums(out: Pointer, p: Pointer, rows: int, count: int, stride: int) -> None:
    for i in range(rows):
        row = splat(0.0)
        for slot in range(count):
            row = row + load(p + (slot * stride + i * LANES))
        out[i] += total(row)


@kernel
def accumulate(net: Net, gradient: Pointer, slots: Pointer, deltas: Pointer, count: int) -> None:
    """Add the weight gradients of `count` consecutive evaluations."""
    stride, width = slot_size(net), net.width
    w1, w2, w3 = _matrices(net, gradient)
    (a, b, _), (da, db, dy) = _rows(net, slots), _rows(net, deltas)
    _outer(w1, net.inputs, 1, da, width, slots, net.inputs, count, stride)
    _outer(w2, width, 1, db, width, a, width, count, stride)
    _outer(w3, 1, width, b, width, dy, net.outputs, count, stride)
    _sums(w1 + width * net.inputs, da, width, count, stride)
    _sums(w2 + width * width, db, width, count, stride)
    _sums(w3 + width * net.outputs, dy, net.outputs, count, stride)
