"""The studies that users call. They check arguments, run simulations and hand the results to the report."""
