"""Archives' deliveries: ZIP and TAR files, BagIt bags, manifests, and folders of page images.

Each is a step on the stream of listed files, and `stream.documents_in` puts the steps in order.
"""
