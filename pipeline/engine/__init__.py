"""The ingest engine. `run.py` tells the whole story; the rest are its parts, in the order that a document meets them.

planning    what is new or changed: the listing, joined with the lake
cluster     a quiet local Ray, or the user's
supervisor  the loop that hands out work and takes in results, over a `pool` of actors and a `backlog` of work
worker      an actor that fetches documents and takes pages through the model (`reading`), perhaps by way of a `gpu`
writer      an actor that merges many workers' rows into one Parquet file
committer   commits pages, and then the documents that point at them (`settling`)
"""
