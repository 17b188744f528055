"""One HTML file, with nothing outside it, on how a model does on some data."""

from tinyrads.report.page import write_report

__all__ = ["write_report"]
