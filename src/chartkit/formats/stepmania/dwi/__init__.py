"""Dance With Intensity's .dwi, which chartkit reads as StepMania does and never writes."""
