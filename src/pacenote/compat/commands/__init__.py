"""The commands that exist because scripts written for Rally call them."""
