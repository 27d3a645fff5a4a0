"""The labelling page. Its routes serve the page alone, and are not a public interface."""

from actboost.web.exposure import Exposure
from actboost.web.server import Page, label, serve

__all__ = ["Exposure", "Page", "label", "serve"]
