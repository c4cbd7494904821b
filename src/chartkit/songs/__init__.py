"""Songs in folders and archives, and their audio. This is the one layer that touches the disk."""
