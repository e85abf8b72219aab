"""CLadder."""
