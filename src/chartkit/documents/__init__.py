"""Files as text: reading them, and changing a part of one while the rest stays as it is."""
