"""Tracks in COCO files, under the keys of TAO, COCO-VID, ByteTrack and CVAT."""

from typing import Any

from augpod_ros.formats.core.documents import id_key
from augpod_ros.formats.core.tracks import TrackNumbers

Entry = dict[str, Any]  # one JSON object of the file


class Videos:
    """Which sequence an image belongs to, when it was taken, and the track of an annotation."""

    def __init__(self, document: Entry) -> None:
        self._videos = {id_key(video["id"]): video for video in document.get("videos") or ()}
        self._numbers = TrackNumbers()

    def sequence(self, image: Entry) -> str:
        if image.get("video_id") is None:
            return ""
        key = id_key(image["video_id"])
        video = self._videos.get(key, {})
        return str(video.get("name", video.get("file_name", key)))

    def stamp_ns(self, image: Entry) -> int | None:
        rate = self._videos.get(id_key(image.get("video_id")), {}).get("fps")
        position = _position(image)
        if position is None or not rate or float(rate) <= 0:
            return None
        return round(position * 10**9 / float(rate))

    def in_order(self, images: dict[str, Entry]) -> dict[str, Entry]:
        """Each video's frames together and in time, if the file says what that is."""
        if any("video_id" not in image or _position(image) is None for image in images.values()):
            return images
        ranks: dict[str, int] = {}

        def place(key: str) -> tuple[int, int | None]:
            return ranks.setdefault(self.sequence(images[key]), len(ranks)), _position(images[key])

        return {key: images[key] for key in sorted(images, key=place)}

    def track_id(self, annotation: Entry, attributes: Entry | None) -> int | None:
        value = annotation.get("track_id", attributes.get("track_id") if attributes else None)
        if value is None and self._videos:  # elsewhere an instance id may hold in one image only
            value = annotation.get("instance_id")
        return None if value is None else self._numbers(value)


def _position(image: Entry) -> int | None:
    position = image.get("frame_index", image.get("frame_id"))
    return position if isinstance(position, int) else None
