"""Results in the two JSON shapes that Rally writes, and as its exporters expect them."""
