"""What can be done beside a load, and when."""
