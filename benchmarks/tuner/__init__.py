"""Measures how well the planner chooses, and which of its thresholds to move. Run it with scripts/tune."""
