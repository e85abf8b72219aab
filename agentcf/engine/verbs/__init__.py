"""The questions whose answer is not one number."""
