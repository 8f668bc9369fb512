"""A film of the latent space while the networks train."""

import io
from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

from latentlaw.companion import plots
from latentlaw.systems.scoring import design


def straightening(encoded: Sequence[np.ndarray], true: np.ndarray, names: list[str]) -> bytes:
    """A GIF of a square grid of `true` initial states (K, 2), as `encoded` after each epoch."""
    side, frames, history = round(len(true) ** 0.5), [], []
    figure, (left, right) = plots.row(2, "The latent space during training", height=3.6)
    looks = {f"equal {names[0]}": ("-", plots.BLUE), f"equal {names[1]}": ("--", plots.ORANGE)}
    lines = [left.plot([], style, c=c, lw=1, label=name)[0] for name, (style, c) in looks.items()]
    (curve,) = right.plot([], "ko-", ms=3)
    left.set(xlabel="$h_1$, standardised", ylabel="$h_2$, standardised", title="epoch 0")
    left.set(xlim=(-3, 3), ylim=(-3, 3))
    right.set(xlabel="epoch", ylabel="distance from a parallelogram", xlim=(0, len(encoded)))
    right.set_ylim(0, 1.05)
    right.locator_params("x", integer=True)
    figure.legend(loc="outside upper right", ncols=2)
    for epoch, h in enumerate(encoded):
        mesh = ((h - h.mean(axis=0)) / h.std(axis=0)).reshape(side, side, 2)
        for line, rows in zip(lines, (mesh, mesh.swapaxes(0, 1)), strict=True):
            apart = np.pad(rows, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
            line.set_data(*np.concatenate(apart).T)
        residual = design(h) @ np.linalg.lstsq(design(h), true)[0] - true
        history.append((epoch, (residual.std(axis=0) / true.std(axis=0)).max()))
        curve.set_data(*zip(*history, strict=True))
        left.set_title(f"epoch {epoch}")
        figure.savefig(picture := io.BytesIO(), dpi=80)
        figure.set_layout_engine("none")
        frames.append(Image.open(picture).convert("RGB").quantize(32))
    plt.close(figure)
    pauses = [1000, *[350] * (len(frames) - 2), 2500]
    frames[0].save(
        film := io.BytesIO(),
        "GIF",
        append_images=frames[1:],
        save_all=True,
        duration=pauses,
        loop=0,
    )
    return film.getvalue()
