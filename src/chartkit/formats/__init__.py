"""One package for each family of formats, listed in `registry`. Bytes go in, and bytes come out."""
