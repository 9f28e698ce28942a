"""Selection by scores of single columns, with no model."""
