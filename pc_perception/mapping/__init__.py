"""A drive as one labelled map: what `pc-perception map` does."""
