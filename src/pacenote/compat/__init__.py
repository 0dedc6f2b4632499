"""What plugins that were written for Rally import, beyond the public modules."""
