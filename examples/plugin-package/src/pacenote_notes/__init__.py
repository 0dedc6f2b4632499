"""Pacenote plugins that benchmark a notes database."""
