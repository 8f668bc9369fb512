"""Matrix products on rows of LANES samples, over chosen units, with the sums in registers."""

from latentlaw.networks.kernels.simd import (
    HALF,
    LANES,
    Pointer,
    Row,
    inlined,
    load,
    load_half,
    splat,
    splat_half,
    store,
    total,
)

Units = tuple[Pointer, int]
"""Some row numbers, and how many there are. None in place of the numbers means the first rows."""


@inlined
def unit(numbers: Pointer, i: int) -> int:
    return i if numbers is None else numbers[i]


@inlined
def _bias(biases: Pointer, o: int) -> Row:
    return splat(0.0) if biases is None else splat(biases[o])


@inlined
def product(
    w: Pointer, across: int, along: int, x: Pointer, inputs: Units, y: Pointer, outputs: Units,
    biases: Pointer,
) -> None:  # fmt: skip
    """y[o] = biases[o] + sum of w[o * across + i * along] x[i], four outputs at a time."""
    numbers, count = outputs
    blocked = count - count % 4
    for o in range(0, blocked, 4):
        o0, o1 = unit(numbers, o), unit(numbers, o + 1)
        o2, o3 = unit(numbers, o + 2), unit(numbers, o + 3)
        a, b, c, d = _bias(biases, o0), _bias(biases, o1), _bias(biases, o2), _bias(biases, o3)
        w0, w1, w2, w3 = w + o0 * across, w + o1 * across, w + o2 * across, w + o3 * across
        for k in range(inputs[1]):
            i = unit(inputs[0], k)
            row, at = load(x + i * LANES), i * along
            a, b, c, d = a + row * w0[at], b + row * w1[at], c + row * w2[at], d + row * w3[at]
        store(y + o0 * LANES, a)
        store(y + o1 * LANES, b)
        store(y + o2 * LANES, c)
        store(y + o3 * LANES, d)
    for o in range(blocked, count):
        o0 = unit(numbers, o)
        a = _bias(biases, o0)
        for k in range(inputs[1]):
            i = unit(inputs[0], k)
            a = a + load(x + i * LANES) * w[o0 * across + i * along]
        store(y + o0 * LANES, a)


@inlined
def outer(
    out: Pointer, across: int, along: int, p: Pointer, p_units: Units, q: Pointer, q_units: Units,
    count: int, stride: int,
) -> None:  # fmt: skip
    """out[i * across + j * along] += p[i] . q[j] over `count` slots, in blocks of 4 by 2.

    A block that overhangs the edge repeats the last row and drops the result.
    """
    (ps, p_rows), (qs, q_rows) = p_units, q_units
    for i in range(0, p_rows, 4):
        i0, i1 = unit(ps, i), unit(ps, min(i + 1, p_rows - 1))
        i2, i3 = unit(ps, min(i + 2, p_rows - 1)), unit(ps, min(i + 3, p_rows - 1))
        p0, p1, p2, p3 = p + i0 * LANES, p + i1 * LANES, p + i2 * LANES, p + i3 * LANES
        for j in range(0, q_rows, 2):
            j0, j1 = unit(qs, j), unit(qs, min(j + 1, q_rows - 1))
            q0, q1 = q + j0 * LANES, q + j1 * LANES
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat_half(0.0)
            for slot in range(count):
                for half in range(2):
                    at = slot * stride + half * HALF
                    u, v = load_half(q0 + at), load_half(q1 + at)
                    w, x = load_half(p0 + at), load_half(p1 + at)
                    y, z = load_half(p2 + at), load_half(p3 + at)
                    a0, a1, a2, a3 = a0 + u * w, a1 + u * x, a2 + u * y, a3 + u * z
                    b0, b1, b2, b3 = b0 + v * w, b1 + v * x, b2 + v * y, b3 + v * z
            rows = i0 * across, i1 * across, i2 * across, i3 * across
            _deposit(out + j0 * along, rows, p_rows - i, a0, a1, a2, a3)
            if j + 1 < q_rows:
                _deposit(out + j1 * along, rows, p_rows - i, b0, b1, b2, b3)


@inlined
def _deposit(
    out: Pointer, rows: tuple[int, int, int, int], room: int, a: Row, b: Row, c: Row, d: Row
) -> None:
    out[rows[0]] += total(a)
    if room > 1:
        out[rows[1]] += total(b)
    if room > 2:
        out[rows[2]] += total(c)
    if room > 3:
        out[rows[3]] += total(d)


@inlined
def sums(out: Pointer, p: Pointer, units: Units, count: int, stride: int) -> None:
    """out[i] += the sum of p[i] over its lanes and `count` slots."""
    for k in range(units[1]):
        i, row = unit(units[0], k), splat(0.0)
        for slot in range(count):
            row = row + load(p + (slot * stride + i * LANES))
        out[i] += total(row)
