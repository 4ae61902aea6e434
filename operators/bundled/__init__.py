"""The model that ships in the wheel: pixels, then primitives, then a graph."""
