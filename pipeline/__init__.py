"""Turn archives of PDFs and scans into page layouts that you can query with SQL."""
