"""The sums that a model learns, in the form that can change and in the form that is stored."""
