"""A page on this machine from which to watch, teach and load boards."""

from tinyrads.dashboard.demo import serve_demo
from tinyrads.dashboard.server import Dashboard, serve

__all__ = ["Dashboard", "serve", "serve_demo"]
