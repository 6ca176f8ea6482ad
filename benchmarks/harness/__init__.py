"""How times are taken and reported."""
