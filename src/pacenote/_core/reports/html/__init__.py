"""Pages that are one file each and use no network."""
