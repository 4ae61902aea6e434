"""A page that every working model can read. It tells a broken installation from a broken document."""


def canary_pdf() -> bytes:
    """One A4 page whose words are pixels, so that it takes in OCR too."""
    import pymupdf

    with pymupdf.open() as typeset, pymupdf.open() as scanned:
        page = typeset.new_page()
        page.insert_text((72, 100), "A page that is known to be good", fontsize=24)
        scanned.new_page().insert_image(page.rect, pixmap=page.get_pixmap(colorspace=pymupdf.csGRAY))
        data: bytes = scanned.tobytes()
        return data
