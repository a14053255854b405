"""A base: another model, whose scores are evidence, and which gives the verdicts while lessons are few."""
