"""Item response theory: banks, models and estimates of theta."""
