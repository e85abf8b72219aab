"""One turn of a chat, read against what the earlier turns established."""
