"""The quick start's model and data, and the scripts that made them."""
