"""The HTML report, and answers in notebooks. Each module gathers one section's facts, and a template shows them."""
