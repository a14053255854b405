"""Reading a text: folding, the tokenizer, disguises, and Chinese words."""
