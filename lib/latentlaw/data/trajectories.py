"""What training takes: K trajectories on one time grid."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

PARTS = ("train", "validation", "test")


class Trajectories:
    """Observations `x` (K, I, J) at times `t` (I,), under an optional control `u`.

    Args:
        t: Increasing times, or positions.
        x: Observations; (K, I) is one observed variable.
        u: A control, (K,) if constant along each trajectory, else (K, I) or (K, I, C).
        names: The observed variables' names, followed by the controls' if wanted.
        mask: True where `x` was observed; other entries of `x` are ignored and may be NaN.
        split: "train", "validation" or "test" for each trajectory. By default a fixed shuffle
            gives them 70, 15 and 15%.
        hold: Whether the control keeps each sample until the next, or is smooth.
        time_name: The independent variable's name.
    """

    def __init__(
        self,
        t: ArrayLike,
        x: ArrayLike,
        u: ArrayLike | None = None,
        *,
        names: Sequence[str] | None = None,
        mask: ArrayLike | None = None,
        split: ArrayLike | None = None,
        hold: bool = False,
        time_name: str = "t",
    ) -> None:
        self.t = np.array(t, dtype=float)
        self.x = np.array(x, dtype=float)
        if self.x.ndim == 2:
            self.x = self.x[..., None]
        if self.t.ndim != 1 or self.x.ndim != 3 or self.x.shape[1] != len(self.t):
            raise ValueError(
                f"t must be (I,) and x (K, I, J), but they are {self.t.shape} and {np.shape(x)}"
            )
        if len(self.t) < 2 or not self.x.size:
            raise ValueError(f"x has shape {self.x.shape}; a trajectory needs two or more samples")
        _check_times(self.t)
        self.u = as_control(u, *self.x.shape[:2])
        self.mask = self._mask(mask)
        _check_finite("x", np.where(self.mask, self.x, 0), "; mark missing samples with mask=")
        self.x[~self.mask] = np.nan
        self.names, self.control_names = variable_names(names, self.x.shape[2], self.u.shape[2])
        self.split = _default_split(len(self)) if split is None else np.array(split, dtype=str)
        if self.split.shape != (len(self),) or not np.isin(self.split, PARTS).all():
            raise ValueError(f"split needs one of {PARTS} for each of {len(self)} trajectories")
        self.hold = hold
        self.time_name = time_name

    def _mask(self, mask: ArrayLike | None) -> np.ndarray:
        given = np.ones(self.x.shape, bool) if mask is None else np.array(mask, dtype=bool)
        if given.shape not in (self.x.shape, self.x.shape[:2]):
            raise ValueError(f"mask has shape {given.shape}, but x has {self.x.shape}")
        return np.broadcast_to(np.atleast_3d(given), self.x.shape).copy()

    def __len__(self) -> int:
        return len(self.x)

    def __repr__(self) -> str:
        counts = ", ".join(f"{np.sum(self.split == part)} {part}" for part in PARTS)
        driven = f" under {', '.join(self.control_names)}" if self.control_names else ""
        return f"Trajectories of {', '.join(self.names)}{driven}: {len(self.t)} samples; {counts}"

    def replace(self, **changes: Any) -> "Trajectories":
        """A copy with some of the constructor's arguments changed."""
        kept = {name: getattr(self, name) for name in ("t", "x", "u", "mask", "split", "hold")}
        kept |= {"names": self.names + self.control_names, "time_name": self.time_name}
        return Trajectories(**(kept | changes))

    def __getitem__(self, index: slice | np.ndarray | list[int]) -> "Trajectories":
        return self.replace(
            x=self.x[index], u=self.u[index], mask=self.mask[index], split=self.split[index]
        )

    def head(self, length: int) -> "Trajectories":
        """The first `length` samples of every trajectory."""
        kept = np.s_[:, :length]
        return self.replace(t=self.t[:length], x=self.x[kept], u=self.u[kept], mask=self.mask[kept])

    def filled(self, length: int | None = None) -> np.ndarray:
        """The first `length` observations, with masked ones interpolated from among those."""
        x, t, mask = self.x[:, :length].copy(), self.t[:length], self.mask[:, :length]
        for k, j in np.argwhere(~mask.all(axis=1)):
            known = mask[k, :, j]
            if not known.any():
                raise ValueError(
                    f"trajectory {k} has no observed {self.names[j]} in its first {len(t)} samples"
                )
            x[k, :, j] = np.interp(t, t[known], x[k, known, j])
        return x

    def part(self, *parts: str) -> "Trajectories":
        """The trajectories of the named parts of the split."""
        for part in parts:
            if part not in self.split:
                raise ValueError(
                    f"none of the {len(self)} trajectories is marked {part!r}: "
                    "give at least three, or set split="
                )
        return self[np.isin(self.split, parts)]

    def digest(self) -> str:
        """A hash of everything that can influence a fit."""
        digest = hashlib.sha256(repr((self.x.shape, self.u.shape, self.hold)).encode())
        digest.update("".join(self.split).encode())
        for array in (self.t, np.nan_to_num(self.x), self.u, self.mask):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def _numbered(stem: str, count: int) -> list[str]:
    return [stem] if count == 1 else [f"{stem}{i + 1}" for i in range(count)]


def variable_names(
    names: Sequence[str] | None, observed: int, controls: int
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The observed variables' names and the controls', made up where none were given."""
    given = [names] if isinstance(names, str) else list(names or _numbered("x", observed))
    if len(given) == observed:
        given += _numbered("u", controls)
    if len(given) != observed + controls or len(set(given)) != len(given):
        raise ValueError(
            f"names must be distinct and cover {observed} observed variables, then "
            f"optionally {controls} controls; got {given}"
        )
    return tuple(given[:observed]), tuple(given[observed:])


def _check_times(t: np.ndarray) -> None:
    _check_finite("t", t)
    if len(stalled := np.flatnonzero(np.diff(t) <= 0)):
        i = stalled[0]
        raise ValueError(f"t must increase, but t[{i + 1}] = {t[i + 1]} follows {t[i]}")


def as_control(u: ArrayLike | None, count: int, length: int) -> np.ndarray:
    """Any accepted form of control as (K, I, C); C is 0 where there is none."""
    if u is None:
        return np.zeros((count, length, 0))
    control = np.array(u, dtype=float)
    if control.shape == (count,):
        control = np.repeat(control[:, None], length, axis=1)
    if control.ndim not in (2, 3) or control.shape[:2] != (count, length):
        raise ValueError(
            f"u must be ({count},), ({count}, {length}) or ({count}, {length}, C), "
            f"but it is {control.shape}"
        )
    _check_finite("u", control)
    return np.atleast_3d(control)


def _check_finite(name: str, array: np.ndarray, advice: str = "") -> None:
    if not np.isfinite(array).all():
        where = np.argwhere(~np.isfinite(array))[0]
        raise ValueError(f"{name}{where.tolist()} is {array[tuple(where)]}{advice}")


def _default_split(count: int) -> np.ndarray:
    held = max(1, round(0.15 * count)) if count >= 3 else 0
    labels = np.repeat(PARTS, [count - 2 * held, held, held])
    return np.random.default_rng(0).permutation(labels)
