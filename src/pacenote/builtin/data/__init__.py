"""Resource types that read files, datasets and secrets."""
