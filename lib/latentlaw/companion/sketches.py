"""The drawings of Figs. 1, 2(a), 3(a) and 5(a), made from the paper's captions and text."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Arc, Circle, Ellipse, Rectangle

from latentlaw.companion.plots import BLUE, GOLD, GREEN, ORANGE, PINK, SKY


def _arrow(
    ax: Axes, start: tuple[float, float], end: tuple[float, float], colour: str = "k"
) -> None:
    ax.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": colour, "lw": 1.2})


def architecture(ax: Axes) -> None:
    """Encoder, sampled initial state, neural ODE and decoder."""
    blocks = [
        (0.0, "observed\n$x(t)$", "w"),
        (1.7, "encoder\n$\\Psi_\\phi$", SKY),
        (3.2, "$\\mu$\n$\\sigma$", "w"),
        (5.1, "initial state\n$h(t_0)=\\mu+\\sigma\\varepsilon$", "w"),
        (7.7, "ODE solver\n$dh/dt=f(h,V;\\zeta)$", GOLD),
        (10.1, "concepts\n$h(t_i)$", "w"),
        (11.9, "decoder\n$\\Phi_\\theta$", SKY),
        (13.7, "predicted\n$\\hat x(t_i)$", "w"),
    ]
    boxes = []
    for x, label, colour in blocks:
        frame = {"boxstyle": "round,pad=0.5", "fc": colour, "ec": "0.3"}
        boxes.append(ax.text(x, 0, label, ha="center", va="center", bbox=frame, fontsize=11))
    for left, right in zip(boxes, boxes[1:], strict=False):
        link = {"arrowstyle": "-|>", "color": "k", "shrinkA": 8, "shrinkB": 8}
        ax.annotate("", (0, 0.5), (1, 0.5), xycoords=right, textcoords=left, arrowprops=link)
    for x, label in ((5.1, r"noise $\varepsilon$, set to 0"), (7.7, "control $V$")):
        ax.text(x, 1.0, label, ha="center", fontsize=11)
        _arrow(ax, (x, 0.95), (x, 0.4))
    ax.plot([0, 0, 13.7, 13.7], [-0.42, -0.9, -0.9, -0.42], "--", c="0.4", lw=1)
    loss = r"loss: mean $(x-\hat x)^2$ + $\beta\,D_\mathrm{KL}$"
    ax.text(6.85, -0.9, loss, ha="center", va="center", backgroundcolor="w", fontsize=11)
    ax.set(xlim=(-0.8, 14.5), ylim=(-1.15, 1.3))
    ax.axis("off")


def solar_system(ax: Axes) -> None:
    """The heliocentric angles, and the two that an observer on the Earth can measure."""
    earth, mars = np.exp(-1.05j), 1.52 * np.exp(0.4j)
    for radius in (1, 1.52):
        ax.add_patch(Circle((0, 0), radius, fill=False, ec="0.75"))
    for a, b in ((0, earth), (0, mars), (earth, mars)):
        ax.plot(np.real([a, b]), np.imag([a, b]), c="0.3", lw=1)
    for start in (0j, earth):
        ax.plot([start.real, 2.0], [start.imag] * 2, ":", c="0.3", lw=1)
    ax.text(2.05, earth.imag / 2, "towards the\nfixed stars", va="center")
    angles = [
        (0j, 0.27, np.angle(earth), r"$\varphi_e$", BLUE, 0.42),
        (0j, 0.68, np.angle(mars), r"$\varphi_m$", ORANGE, 0.5),
        (earth, 0.19, np.angle(-earth), r"$\theta_s$", "k", 0.73),
        (earth, 0.55, np.angle(mars - earth), r"$\theta_m$", "k", 0.45),
    ]
    for centre, radius, angle, label, colour, along in angles:
        low, high = sorted([0, np.degrees(angle)])
        ax.add_patch(
            Arc(
                (centre.real, centre.imag),
                2 * radius,
                2 * radius,
                theta1=low,
                theta2=high,
                ec=colour,
            )
        )
        spot = centre + (radius + 0.15) * np.exp(1j * angle * along)
        ax.text(spot.real, spot.imag, label, c=colour, ha="center", va="center", fontsize=11)
    bodies = (
        (0j, "Sun", GOLD, 16, -0.33),
        (earth, "Earth", BLUE, 9, -0.2j),
        (mars, "Mars", ORANGE, 8, 0.2 + 0.15j),
    )
    for place, name, colour, size, shift in bodies:
        ax.plot(place.real, place.imag, "o", c=colour, ms=size)
        ax.text((place + shift).real, (place + shift).imag, name, ha="center", va="center")
    ax.set(xlim=(-1.6, 2.9), ylim=(-1.6, 1.6), aspect="equal")
    ax.axis("off")


def conics(ax: Axes, launches: dict[float, str]) -> None:
    """The orbit for each launch distance r0: r = r0^2 / (1 + (r0 - 1) cos(angle))."""
    angle = np.linspace(-np.pi, np.pi, 721)
    for r0, name in launches.items():
        below = 1 + (r0 - 1) * np.cos(angle)
        r = r0**2 / np.where(below > 0.05, below, np.nan)
        (drawn,) = ax.plot(r * np.cos(angle), r * np.sin(angle), label=f"$r_0={r0:g}$, {name}")
        ax.plot(r0, 0, "o", c=drawn.get_color(), ms=4)
    ax.plot(0, 0, "ko", ms=8)
    ax.annotate("$M$", (0, 0), (-5, 6), textcoords="offset points")
    ax.set(xlim=(-6, 4), ylim=(-5, 5), aspect="equal", xlabel="$X$", ylabel="$Y$")


def stern_gerlach(ax: Axes) -> None:
    """One stripe in a uniform field, and two in a field with a gradient."""
    for x, y, width, height, label in (
        (0, -0.4, 1.2, 0.8, "oven"),
        (2.8, 0.7, 2.4, 0.7, "N"),
        (2.8, -1.4, 2.4, 0.7, "S"),
    ):
        ax.add_patch(Rectangle((x, y), width, height, fc="0.88", ec="0.3"))
        ax.text(x + width / 2, y + height / 2, label, ha="center", va="center")
    for x in (3.1, 4.9):
        _arrow(ax, (x, 0.68), (x, -0.68), "0.55")
    ax.text(3.25, 0.3, "$B$", c="0.3")
    ax.text(2.0, 0.15, "silver\natoms", ha="center")
    ax.add_patch(Rectangle((8, -1.5), 1.2, 3, fc="0.96", ec="0.3"))
    ax.text(8.6, 1.6, "screen", ha="center")
    along = np.linspace(1.2, 8.6, 60)
    for bend in (1, -1):
        label = "non-uniform field: two stripes" if bend > 0 else ""
        ax.plot(along, bend * (np.maximum(along - 3, 0) / 5.6) ** 1.7, "--", c=GREEN, label=label)
        ax.add_patch(Ellipse((8.6, bend), 0.9, 0.16, fc=GREEN))
    ax.plot(along, 0 * along, c=PINK, lw=2.5, label="uniform field: one stripe")
    ax.add_patch(Ellipse((8.6, 0), 0.9, 0.16, fc=PINK))
    ax.legend(loc="lower center")
    ax.set(xlim=(-0.1, 9.3), ylim=(-3, 2))
    ax.axis("off")
