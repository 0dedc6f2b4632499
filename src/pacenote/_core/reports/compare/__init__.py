"""Tells whether one run is worse than another, beyond noise."""
