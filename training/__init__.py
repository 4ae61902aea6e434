"""Data sets, synthesis, trainers and evaluation."""
