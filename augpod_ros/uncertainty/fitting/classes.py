"""Which classes the labels speak for, and what the others keep."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from augpod_ros.classes import class_key
from augpod_ros.uncertainty.calibration import Calibration, Fit
from augpod_ros.uncertainty.fitting.observations import Observation, name_lists

_BROAD = 5  # a fit to this many classes carries over to classes that it has not seen
_STRAY_SHARE = 0.1
_FEW_DETECTIONS, _SELDOM_LABELLED = 20, 0.1


def labelled_classes(observations: Sequence[Observation], in_use: Calibration) -> set[str]:
    """The keys of the classes that a fit is for.

    Labelling tools list classes that nobody labelled, so being listed proves nothing. A class needs
    objects, unless it has no fit yet and the labels are both broad and plainly complete.
    """
    objects = Counter(class_key(o.class_name) for item in observations for o in item.truth.objects)
    confident, present = _confident_detections(observations)
    known = {class_key(name) for names in name_lists(observations) for name in names}
    skipped = {
        key
        for key, count in confident.items()
        if count >= _FEW_DETECTIONS and objects[key] < _SELDOM_LABELLED * count > present[key]
    }
    labelled = (objects.keys() & known) - skipped
    lists = {item.truth.class_names for item in observations}
    absent = {class_key(name) for names in lists for name in names} & known - labelled
    stray = sum(confident[key] for key in absent)
    if len(labelled) >= _BROAD and stray <= _STRAY_SHARE * confident.total():
        names = tuple(sorted(absent - skipped))
        is_fitted = in_use.for_classes(names, "robot").is_fitted
        labelled |= {key for key, fitted in zip(names, is_fitted, strict=True) if not fitted}
    return labelled


def joined(
    fit: Fit, keys: set[str], observations: Sequence[Observation], in_use: Calibration
) -> tuple[Fit, ...]:
    """The new fit for its classes, then the fits in use for the others."""
    spelling = {class_key(name): name for names in name_lists(observations) for name in names}
    if len(keys) >= _BROAD and keys >= spelling.keys() and not in_use.fits:
        return (fit,)  # a recorded topic shows only the classes that happened to be in view
    fits = [replace(fit, classes=tuple(name for key, name in spelling.items() if key in keys))]
    for old in in_use.fits:
        left = tuple(name for name in old.classes if class_key(name) not in keys)
        if left or (not old.classes and spelling.keys() - keys):
            fits.append(replace(old, classes=left))
    return tuple(fits)


def _confident_detections(observations: Sequence[Observation]) -> tuple[Counter[str], Counter[str]]:
    """By class: those that score as well as the usual right one, and how many have a label."""
    rows = [
        (class_key(item.class_names[index]), score, present)
        for item in observations
        for index, score, present in zip(
            item.clusters.class_ids.tolist(),
            item.clusters.scores.tolist(),
            item.present.tolist(),
            strict=True,
        )
    ]
    usual = np.median([score for _, score, present in rows if present] or [0])
    rows = [row for row in rows if row[1] >= usual]
    return Counter(key for key, _, _ in rows), Counter(key for key, _, present in rows if present)
