"""What the published benchmarks share: their files, their corrected labels, a sample, and the two scores."""
