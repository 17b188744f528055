"""Predictive maintenance: from the readings of units over time, which will fail soon."""
