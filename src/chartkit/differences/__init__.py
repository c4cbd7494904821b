"""`diff`: how two charts, in any formats, differ in what is played."""

from chartkit.differences.charts import ChartDiff, Diff, Difference
from chartkit.differences.songs import diff

__all__ = ["ChartDiff", "Diff", "Difference", "diff"]
