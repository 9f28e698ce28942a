"""A draft as a Word file. Only this folder imports python-docx."""
