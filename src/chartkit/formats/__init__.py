"""Chart formats: bytes in, bytes out.

Each package here is one family of formats. Its `__init__` holds the `FORMATS` records and stays
light, since all are imported on every run; its `reader` and `writer` are imported on first use.
Modules that start with an underscore hold what several families share.
"""
