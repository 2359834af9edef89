"""Noticing a lost H.264 packet, which FFmpeg would paint over. The syntax is ITU-T H.264's 7.3."""

from augpod_ros.formats.codecs.bits import Bits, Kind, units

_SLICE, _IDR, _SEI, _SPS, _PPS = 1, 5, 6, 7, 8
_RECOVERY_POINT = 6
_INTRA_SLICES = (2, 7)
_PROFILES_WITH_CHROMA = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)


class H264Order:
    """Each picture that others may build on is numbered, so a gap is a loss."""

    def __init__(self) -> None:
        # By sequence parameter set: the bits of a number, and whether it is interlaced.
        self._layouts: dict[int, tuple[int, bool]] = {}
        self._sequences: dict[int, int] = {}  # by picture parameter set
        self._last: int | None = None

    def follow(self, packet: bytes) -> Kind:
        """Raises ValueError for a damaged packet, and KeyError for one of unknown settings."""
        is_recovery = False
        for unit in units(packet):
            kind, bits = unit[0] & 31, Bits(unit[1:])
            if kind == _SPS:
                self._read_sequence(bits)
            elif kind == _PPS:
                picture = bits.golomb(255)
                self._sequences[picture] = bits.golomb(31)
            elif kind == _SEI:
                is_recovery |= _has_recovery_point(unit)
            elif kind in (_SLICE, _IDR):
                return self._follow_slice(unit, is_recovery)
        return Kind.SETTINGS

    def _follow_slice(self, unit: bytes, is_recovery: bool) -> Kind:
        bits = Bits(unit[1:32])
        bits.golomb()
        is_intra = bits.golomb(9) in _INTRA_SLICES
        width, is_interlaced = self._layouts[self._sequences[bits.golomb(255)]]
        number, is_idr = bits.take(width), unit[0] & 31 == _IDR
        # The two fields of an interlaced picture share a number.
        step = None if self._last is None else (number - self._last) % 2**width
        follows = is_idr or step == 1 or (step == 0 and is_interlaced)
        if unit[0] & 0x60:
            self._last = number
        if is_idr or is_intra or is_recovery:
            return Kind.KEY if follows else Kind.KEY_AFTER_LOSS
        return Kind.NEXT if follows else Kind.AFTER_LOSS

    def _read_sequence(self, bits: Bits) -> None:
        profile = bits.take(24) >> 16
        sequence = bits.golomb(31)
        if profile in _PROFILES_WITH_CHROMA:
            is_444 = bits.golomb(3) == 3
            if is_444 and bits.take():
                raise ValueError("FFmpeg does not decode separate colour planes")
            bits.skip_golombs(2)
            bits.take()
            for index in range((12 if is_444 else 8) if bits.take() else 0):
                if bits.take():
                    _skip_scaling_list(bits, 16 if index < 6 else 64)
        number_bits, order_kind = bits.golomb(12) + 4, bits.golomb(2)
        if order_kind == 1:
            bits.take()
            bits.skip_golombs(2)
            bits.skip_golombs(bits.golomb(255))
        bits.skip_golombs(1 + (order_kind == 0))  # the bits of the order, and the kept pictures
        bits.take()
        bits.skip_golombs(2)  # the size
        self._layouts[sequence] = number_bits, not bits.take()


def _skip_scaling_list(bits: Bits, size: int) -> None:
    scale = 8
    for _ in range(size):
        code = bits.golomb()
        scale = (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256
        if not scale:
            return


def _has_recovery_point(unit: bytes) -> bool:
    at = 1
    while at + 1 < len(unit) and unit[at] != _RECOVERY_POINT and unit[at + 1] < 255:
        at += 2 + unit[at + 1]
    return at + 1 < len(unit) and unit[at] == _RECOVERY_POINT
