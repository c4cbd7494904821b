"""Convert, validate, lint and repair rhythm game charts."""

__version__ = "0.1.0"
