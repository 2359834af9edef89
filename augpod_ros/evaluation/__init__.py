"""PDQ, calibration scores, mAP and the report."""
