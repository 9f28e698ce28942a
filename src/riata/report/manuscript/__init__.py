"""A study as the draft of a paper: manuscript.docx."""
