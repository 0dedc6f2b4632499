"""One module for each optional group. See group.py."""
