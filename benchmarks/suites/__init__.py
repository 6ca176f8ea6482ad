"""Each suite times some cases against aten, in the way that fits them."""
