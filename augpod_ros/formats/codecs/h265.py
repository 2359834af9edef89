"""Noticing a lost H.265 packet. The syntax is ITU-T H.265's 7.3.

The FFmpeg of OpenCV 4, which robots with NumPy 1 have, takes a grey picture for the missing one.
"""

from typing import NamedTuple

from augpod_ros.formats.codecs.bits import Bits, Kind, units

_LEADING, _KEYS, _IDR, _SPS, _PPS = (8, 9), range(16, 24), (19, 20), 33, 34

# How far from a picture each kept one is, and whether it builds on it. The earlier come first,
# and the nearest first on each side.
_Kept = list[tuple[int, bool]]


class _Sequence(NamedTuple):
    plane_bits: int
    number_bits: int
    sets: list[_Kept]


class H265Order:
    """Each picture lists those that it builds on, so an unknown one is a loss."""

    def __init__(self) -> None:
        self._sequences: dict[int, _Sequence] = {}
        self._pictures: dict[int, tuple[int, int, int]] = {}  # a sequence; optional bits of a slice
        self._held: set[int] = set()

    def follow(self, packet: bytes) -> Kind:
        """Raises ValueError for a damaged packet, and KeyError for one of unknown settings."""
        for unit in units(packet):
            kind = unit[0] >> 1 & 63
            bits = Bits(unit[2:] if kind == _SPS else unit[2:128])
            if kind == _SPS:
                self._read_sequence(bits)
            elif kind == _PPS:
                picture, sequence = bits.golomb(63), bits.golomb(15)
                bits.take()
                self._pictures[picture] = (sequence, bits.take(), bits.take(3))
            elif kind < 32:
                return self._follow_slice(kind, bits)
        return Kind.SETTINGS

    def _follow_slice(self, kind: int, bits: Bits) -> Kind:
        if not bits.take():
            raise ValueError("the picture's first slice is missing")
        bits.take(kind in _KEYS)
        sequence_id, has_output_flag, extra = self._pictures[bits.golomb(63)]
        sequence = self._sequences[sequence_id]
        if kind in _IDR:
            self._held = {0}
            return Kind.KEY
        bits.take(extra)
        bits.golomb(2)
        bits.take(has_output_flag + sequence.plane_bits)
        number, sets = bits.take(sequence.number_bits), sequence.sets
        if not bits.take():
            kept = _read_set(bits, sets, in_slice=True)
        elif (index := bits.take((len(sets) - 1).bit_length())) < len(sets):
            kept = sets[index]
        else:
            raise ValueError("no such set of pictures")
        wanted = {(number + step) % 2**sequence.number_bits: used for step, used in kept}
        missing = wanted.keys() - self._held
        self._held &= wanted.keys()
        if kind not in _KEYS and any(wanted[other] for other in missing):
            return Kind.ORPHAN if kind in _LEADING else Kind.AFTER_LOSS
        self._held.add(number)
        if kind in _KEYS:
            return Kind.KEY_AFTER_LOSS if missing else Kind.KEY
        return Kind.NEXT

    def _read_sequence(self, bits: Bits) -> None:
        layers = bits.take(8) >> 1 & 7
        bits.take(96)  # profile and level; then those of each temporal layer
        sizes = [88 * bits.take() + 8 * bits.take() for _ in range(layers)]
        bits.take(sum(sizes) + (2 * (8 - layers) if layers else 0))
        sequence = bits.golomb(15)
        plane_bits = 2 * bits.take() if bits.golomb(3) == 3 else 0
        bits.skip_golombs(2)  # the size
        bits.skip_golombs(4 * bits.take() + 2)  # cropping, and bit depths
        number_bits = bits.golomb(12) + 4
        bits.skip_golombs(3 * (layers * bits.take() + 1) + 6)  # buffering, and block sizes
        if bits.take() and bits.take():
            _skip_scaling_lists(bits)
        if bits.take(3) & 1:  # uncompressed blocks
            bits.take(8)
            bits.skip_golombs(2)
            bits.take()
        sets: list[_Kept] = []
        for _ in range(bits.golomb(64)):
            sets.append(_read_set(bits, sets, in_slice=False))
        self._sequences[sequence] = _Sequence(plane_bits, number_bits, sets)


def _read_set(bits: Bits, earlier: list[_Kept], in_slice: bool) -> _Kept:
    kept = []
    if earlier and bits.take():  # as a shift of an earlier set
        base = earlier[-1 - (bits.golomb(len(earlier) - 1) if in_slice else 0)]
        shift = (-1 if bits.take() else 1) * (bits.golomb() + 1)
        for step in [*(step for step, _ in base), 0]:
            used = bool(bits.take())
            if (used or bits.take()) and step + shift:
                kept.append((step + shift, used))
        return sorted(kept, key=lambda item: (item[0] > 0, abs(item[0])))
    for direction, count in ((-1, bits.golomb(16)), (1, bits.golomb(16))):
        step = 0
        for _ in range(count):
            step += direction * (bits.golomb() + 1)
            kept.append((step, bool(bits.take())))
    return kept


def _skip_scaling_lists(bits: Bits) -> None:
    for size, lists in enumerate((6, 6, 6, 2)):
        for _ in range(lists):
            bits.skip_golombs((64 if size else 16) + (size > 1) if bits.take() else 1)
