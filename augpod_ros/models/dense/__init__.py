"""FCOS and UADET: detectors that predict a box at every location of a feature pyramid."""
