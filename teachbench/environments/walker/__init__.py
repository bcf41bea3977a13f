"""Two-dimensional walkers: bodies and terrain as data, and two engines that read them."""
