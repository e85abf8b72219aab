"""What the suites that score a store share: its pairs of arms, forecasts of arm B, and their scores."""
