"""A page in, a layout out. Nothing here knows of Ray, Prefect or storage."""
