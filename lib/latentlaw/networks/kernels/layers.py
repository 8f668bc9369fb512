"""A two-hidden-layer network on rows of LANES samples, with its exact backward pass.

One evaluation uses a *slot* of consecutive rows: inputs, both hidden layers, outputs. A slot of
the same shape holds the loss's derivative with respect to each of them. A network of width 0 is
its shortcut alone.

Trained ReLU layers are mostly zero, so a unit that is zero in every lane is left out of the sums.
That changes no result.
"""

from typing import NamedTuple

from latentlaw.networks.kernels.products import Units, outer, product, sums, unit
from latentlaw.networks.kernels.simd import (
    LANES,
    Pointer,
    Row,
    if_greater,
    indices,
    inlined,
    kernel,
    load,
    nonzero,
    splat,
    store,
)


class Net(NamedTuple):
    """A network's sizes, and where its weights start in the flat parameter vector."""

    start: int
    inputs: int
    width: int
    outputs: int
    relu: int
    shortcut: int = 0  # whether a linear layer, stored first, adds to the outputs


@inlined
def slot_size(net: Net) -> int:
    return (net.inputs + 2 * net.width + net.outputs) * LANES


@inlined
def output_at(net: Net) -> int:
    return (net.inputs + 2 * net.width) * LANES


@inlined
def _shortcut_count(net: Net) -> int:
    return net.shortcut * net.outputs * (net.inputs + 1)


@inlined
def weight_count(net: Net) -> int:
    hidden = net.width * (net.inputs + net.width + net.outputs + 2) + net.outputs
    return _shortcut_count(net) + (hidden if net.width else 0)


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
def _step(x: Row) -> Row:
    """ReLU's slope. Selecting in place instead would compile to slow masked stores."""
    return if_greater(x, 0.0, 1.0, 0.0)


@inlined
def _activate(y: Pointer, rows: int, relu: int) -> None:
    for o in range(rows):
        value = load(y + o * LANES)
        store(y + o * LANES, value * _step(value) if relu else tanh(value))


@inlined
def _deactivate(y: Pointer, dy: Pointer, units: Units, relu: int) -> None:
    for o in range(units[1]):
        at = unit(units[0], o) * LANES
        value = load(y + at)
        store(dy + at, load(dy + at) * (_step(value) if relu else 1.0 - value * value))


@inlined
def _live(net: Net, y: Pointer, count: int, room: Pointer) -> Units:
    """A hidden layer's units that are not zero throughout `count` slots; with no `room`, all."""
    if room is None:
        return room, net.width
    found = 0
    for o in range(net.width):
        row = load(y + o * LANES)
        for slot in range(1, count):
            row = row + load(y + (slot * slot_size(net) + o * LANES))
        room[found] = o
        found += nonzero(row)
    return room, found


@inlined
def _matrices(net: Net, weights: Pointer) -> tuple[Pointer, Pointer, Pointer]:
    """Where each layer's matrix starts; its bias follows it."""
    first, width = weights + (net.start + _shortcut_count(net)), net.width
    second = first + width * (net.inputs + 1)
    return first, second, second + width * (width + 1)


@inlined
def _rows(net: Net, slot: Pointer) -> tuple[Pointer, Pointer, Pointer]:
    """Where a slot's two hidden layers and its outputs start."""
    first = slot + net.inputs * LANES
    return first, first + net.width * LANES, slot + output_at(net)


@inlined
def _forward(net: Net, weights: Pointer, slot: Pointer, room: Pointer, relu: int) -> None:
    width, whole = net.width, (None, net.width)
    (w1, w2, w3), (a, b, y) = _matrices(net, weights), _rows(net, slot)
    product(w1, net.inputs, 1, slot, (None, net.inputs), a, whole, w1 + width * net.inputs)
    _activate(a, width, relu)
    product(w2, width, 1, a, _live(net, a, 1, room), b, whole, w2 + width * width)
    _activate(b, width, relu)
    product(
        w3, width, 1, b, _live(net, b, 1, room), y, (None, net.outputs), w3 + width * net.outputs
    )


@inlined
def _add_product(
    w: Pointer, across: int, along: int, x: Pointer, inputs: int, y: Pointer, outputs: int
) -> None:
    for o in range(outputs):
        row = load(y + o * LANES)
        for i in range(inputs):
            row = row + load(x + i * LANES) * w[o * across + i * along]
        store(y + o * LANES, row)


@kernel
def forward(net: Net, weights: Pointer, slot: Pointer) -> None:
    """Fill a slot from its input rows."""
    if net.relu:
        _forward(net, weights, slot, indices(net.width), 1)
    elif net.width:
        _forward(net, weights, slot, None, 0)
    if net.shortcut:
        w, y = weights + net.start, slot + output_at(net)
        for o in range(net.outputs):
            hidden = load(y + o * LANES) if net.width else splat(0.0)
            store(y + o * LANES, hidden + w[net.outputs * net.inputs + o])
        _add_product(w, net.inputs, 1, slot, net.inputs, y, net.outputs)


@inlined
def _backward(
    net: Net, weights: Pointer, slot: Pointer, delta: Pointer, room_a: Pointer, room_b: Pointer,
    relu: int,
) -> None:  # fmt: skip
    w1, w2, w3 = _matrices(net, weights)
    (a, b, _), (da, db, dy) = _rows(net, slot), _rows(net, delta)
    first, second = _live(net, a, 1, room_a), _live(net, b, 1, room_b)
    product(w3, 1, net.width, dy, (None, net.outputs), db, second, None)
    _deactivate(b, db, second, relu)
    product(w2, 1, net.width, db, second, da, first, None)
    _deactivate(a, da, first, relu)
    product(w1, 1, net.inputs, da, first, delta, (None, net.inputs), None)


@kernel
def backward(net: Net, weights: Pointer, slot: Pointer, delta: Pointer) -> None:
    """Fill the derivatives in `delta` from its output rows."""
    if net.relu:
        for o in range(net.inputs, net.inputs + 2 * net.width):
            store(delta + o * LANES, splat(0.0))
        _backward(net, weights, slot, delta, indices(net.width), indices(net.width), 1)
    else:
        _backward(net, weights, slot, delta, None, None, 0)
    if net.shortcut:
        dy = delta + output_at(net)
        _add_product(weights + net.start, 1, net.inputs, dy, net.outputs, delta, net.inputs)


@kernel
def accumulate(net: Net, gradient: Pointer, slots: Pointer, deltas: Pointer, count: int) -> None:
    """Add the weight gradients of `count` consecutive evaluations."""
    stride, width = slot_size(net), net.width
    w1, w2, w3 = _matrices(net, gradient)
    (a, b, _), (da, db, dy) = _rows(net, slots), _rows(net, deltas)
    inputs, outputs = (None, net.inputs), (None, net.outputs)
    if net.shortcut:
        outer(gradient + net.start, net.inputs, 1, dy, outputs, slots, inputs, count, stride)
        sums(gradient + (net.start + net.outputs * net.inputs), dy, outputs, count, stride)
    if not width:
        return
    first, second = (indices(width), width), (indices(width), width)
    if net.relu:
        first, second = _live(net, a, count, first[0]), _live(net, b, count, second[0])
    else:
        for o in range(width):
            first[0][o] = second[0][o] = o
    outer(w1, net.inputs, 1, da, first, slots, inputs, count, stride)
    outer(w2, width, 1, db, second, a, first, count, stride)
    outer(w3, 1, width, b, second, dy, outputs, count, stride)
    sums(w1 + width * net.inputs, da, first, count, stride)
    sums(w2 + width * width, db, second, count, stride)
    sums(w3 + width * net.outputs, dy, outputs, count, stride)
