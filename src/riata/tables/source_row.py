"""The column by which a table that riata wrote joins its source."""

SOURCE_ROW = "riata_row"  # numbers the source's rows from 1, and is never a predictor
