"""Effects with intervals: ordinary ones where the rows allow, and by double selection where they do not."""
