"""The page that `chartkit ui` serves. It needs the `ui` extra."""
