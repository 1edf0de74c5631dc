"""Reading the answers and the items of a calibration."""
