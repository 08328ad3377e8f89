"""From the bytes of a PDF file to its text. `document.extract_pdf` is the way in."""
