"""What is measured of simulated tests, as sums that merge exactly."""
