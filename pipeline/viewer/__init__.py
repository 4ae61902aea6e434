"""A read-only web page for looking at a lake, served on loopback. Pages are made on the server; there is no build."""
