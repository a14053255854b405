"""From scores to what people see: verdicts, explanations and summaries."""
