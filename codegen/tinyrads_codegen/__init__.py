"""Describes a detector, plans its memory, quantizes it and renders it as C."""
