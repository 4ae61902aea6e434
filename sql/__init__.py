"""The views of a lake and the ready-made queries, as .sql files."""
