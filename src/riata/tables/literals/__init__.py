"""What the text of one cell spells: a number, a date, a label or no value."""
