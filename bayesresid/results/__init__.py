"""What every estimator returns: curves, summaries, plots and the saved file."""
