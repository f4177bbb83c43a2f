"""What is saved and applied."""

from segment.model.model import Model, Result, load_model

__all__ = ["Model", "Result", "load_model"]
