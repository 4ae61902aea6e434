"""A lake's pages in the standards of archives and of machine learning.

`selection` streams the chosen documents, `page_reader` fetches their pages, one module a format turns them into text,
and `target` writes it. `run.export` ties them together.
"""
