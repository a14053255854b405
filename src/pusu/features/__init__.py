"""Text or row to features: normalising, the compiled tokenizer, and Chinese word cutting."""
