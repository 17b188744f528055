"""Anomaly detection that learns on the microcontroller."""
