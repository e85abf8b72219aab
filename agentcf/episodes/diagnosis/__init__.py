"""Find what made an agent act as it did, by taking pieces of its context away."""
