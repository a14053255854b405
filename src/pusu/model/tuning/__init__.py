"""All that is fitted to leave-one-out scores: weights, thresholds and forecasts."""
