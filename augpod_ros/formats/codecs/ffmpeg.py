"""FFmpeg's decoders, from the copy that OpenCV loads.

OpenCV's wheels carry an LGPL build, where PyAV's carry GPL encoders. But VideoCapture reads only
whole files, and tells neither which packet a picture came from nor whether it is damaged. So this
calls libavcodec itself, and touches only the leading fields of its structures.
"""

import ctypes
import weakref
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_void_p
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from augpod_ros.errors import InputError
from augpod_ros.frames import RgbImage
from augpod_ros.limits import MAX_IMAGE_PIXELS, check_image_size

_RGB24, _FULL_RANGE, _BILINEAR = 2, 2, 2  # of FFmpeg's enumerations
_YUV420P = 0
# The converter prints a complaint about each picture in these, the old names for full range.
_NEWER_FORMATS = {12: _YUV420P, 13: 4, 14: 5}
_QUIETER = b"64"  # added to each message's level, so that none is printed


class _Packet(ctypes.Structure):
    _fields_ = (("buf", c_void_p), ("pts", c_int64), ("dts", c_int64), ("data", c_void_p))


class _Frame(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p * 8),
        ("linesize", c_int * 8),
        ("extended_data", c_void_p),
        ("width", c_int),
        ("height", c_int),
        ("nb_samples", c_int),
        ("format", c_int),
        ("unused", c_int * 4),
        ("pts", c_int64),
    )


_P = c_void_p
_SIGNATURES: dict[str, tuple[Any, ...]] = {  # the result, then the arguments
    "av_frame_alloc": (POINTER(_Frame),),
    "av_frame_free": (None, _P),
    "av_new_packet": (c_int, _P, c_int),
    "av_opt_get_int": (c_int, _P, c_char_p, c_int, _P),
    "av_opt_set": (c_int, _P, c_char_p, c_char_p, c_int),
    "av_packet_alloc": (POINTER(_Packet),),
    "av_packet_free": (None, _P),
    "avcodec_alloc_context3": (_P, _P),
    "avcodec_find_decoder_by_name": (_P, c_char_p),
    "avcodec_flush_buffers": (None, _P),
    "avcodec_free_context": (None, _P),
    "avcodec_open2": (c_int, _P, _P, _P),
    "avcodec_receive_frame": (c_int, _P, _P),
    "avcodec_send_packet": (c_int, _P, _P),
    "sws_freeContext": (None, _P),
    "sws_getCoefficients": (_P, c_int),
    "sws_getContext": (_P, *[c_int] * 7, _P, _P, _P),
    "sws_scale": (c_int, _P, _P, _P, c_int, c_int, _P, _P),
    "sws_setColorspaceDetails": (c_int, _P, _P, c_int, _P, *[c_int] * 4),
}


@cache
def _library() -> ctypes.CDLL:
    # A library's handle also finds the symbols of those that it was linked with.
    library = ctypes.CDLL(getattr(cv2, "_native", cv2).__file__)
    for name, (result, *arguments) in _SIGNATURES.items():
        if not hasattr(library, name):
            raise InputError("this OpenCV has no FFmpeg; pip's opencv-python-headless has")
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


class Picture:
    """A decoded frame. It becomes RGB only when asked, which any thread may do."""

    def __init__(self) -> None:
        self.pointer = _library().av_frame_alloc()
        self.colour_space = self.colour_range = 0
        weakref.finalize(self, _library().av_frame_free, byref(self.pointer)).atexit = False

    @property
    def number(self) -> int:
        """That of its packet."""
        return int(self.pointer.contents.pts)

    @property
    def _format(self) -> int:
        stored: int = self.pointer.contents.format
        return _NEWER_FORMATS.get(stored, stored)

    def luma(self) -> NDArray[np.uint8] | None:
        """The brightness plane as it is stored, if the picture is plain 8-bit 4:2:0."""
        frame = self.pointer.contents
        if self._format != _YUV420P:
            return None
        rows = np.frombuffer(
            ctypes.string_at(frame.data[0], frame.height * frame.linesize[0]), np.uint8
        )
        return rows.reshape(frame.height, -1)[:, : frame.width]

    def rgb(self) -> RgbImage:
        av, frame = _library(), self.pointer.contents
        width, height = frame.width, frame.height
        check_image_size(width, height)
        scaler = av.sws_getContext(
            width, height, self._format, width, height, _RGB24, _BILINEAR, None, None, None
        )
        if not scaler:
            raise InputError("the video's pixel format cannot be turned into RGB")
        table, is_full = av.sws_getCoefficients(self.colour_space), self.colour_range == _FULL_RANGE
        av.sws_setColorspaceDetails(scaler, table, is_full, table, 1, 0, 1 << 16, 1 << 16)
        # Its vector code works in blocks, and may write past the end of a row.
        padded = np.empty((height + 1, width + -width % 64, 3), np.uint8)
        planes, steps = (c_void_p * 4)(padded.ctypes.data), (c_int * 4)(padded.strides[0])
        av.sws_scale(scaler, frame.data, frame.linesize, 0, height, planes, steps)
        av.sws_freeContext(scaler)
        return np.ascontiguousarray(padded[:height, :width])


class Codec:
    """One stream's decoder. It works in the caller's thread, and so holds no frame back."""

    def __init__(self, name: str) -> None:
        av = _library()
        codec = av.avcodec_find_decoder_by_name(name.encode())
        self._context = c_void_p(av.avcodec_alloc_context3(codec))
        weakref.finalize(self, av.avcodec_free_context, byref(self._context)).atexit = False
        for option, value in (
            (b"err_detect", b"explode"),  # refuse damage instead of painting over it
            (b"max_pixels", b"%d" % MAX_IMAGE_PIXELS),
            (b"log_level_offset", _QUIETER),
        ):
            av.av_opt_set(self._context, option, value, 0)
        if not codec or av.avcodec_open2(self._context, codec, None) < 0:
            raise InputError(f"this OpenCV's FFmpeg cannot decode {name}")

    def send(self, data: bytes, number: int) -> bool:
        """False if the packet is damaged. Take the `pictures` before the next."""
        av = _library()
        packet = av.av_packet_alloc()
        try:
            if not data or av.av_new_packet(packet, len(data)) < 0:
                return False
            ctypes.memmove(packet.contents.data, data, len(data))
            packet.contents.pts = number
            return bool(av.avcodec_send_packet(self._context, packet) >= 0)
        finally:
            av.av_packet_free(byref(packet))

    def pictures(self) -> list[Picture]:
        """Those that are ready, in the order of showing."""
        ready = []
        while _library().avcodec_receive_frame(self._context, (picture := Picture()).pointer) == 0:
            picture.colour_space = self._option(b"colorspace")
            picture.colour_range = self._option(b"color_range")
            ready.append(picture)
        return ready

    def drain(self) -> list[Picture]:
        """The pictures that wait for later ones. Then it starts afresh."""
        _library().avcodec_send_packet(self._context, None)
        ready = self.pictures()
        _library().avcodec_flush_buffers(self._context)
        return ready

    @property
    def reorders(self) -> bool:
        """Whether pictures are shown in another order than they come in."""
        return self._option(b"has_b_frames") > 0

    def _option(self, name: bytes) -> int:
        value = c_int64()
        _library().av_opt_get_int(self._context, name, 0, byref(value))
        return value.value
