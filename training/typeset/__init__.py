"""A typesetter of made-up pages, with exact lines, regions, order and links."""
