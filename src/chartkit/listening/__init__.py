"""Audio analysis: where a song's attacks are, how a chart lies on them, and what the tempo is.

Samples and note times go in, and numbers come out. Every module here imports numpy.
"""
