"""Labels files and bags: what `pc-perception segment` does."""

FILE_FORMATS = ("pcd", "ply", "las", "laz", "label", "png", "mcap")
