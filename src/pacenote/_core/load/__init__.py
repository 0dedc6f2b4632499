"""The one loop that runs iterations, and what tells it when."""
