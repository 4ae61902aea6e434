"""Thin Prefect flows over the pipeline's steps."""
