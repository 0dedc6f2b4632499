"""Plain frozen data that passes between the layers."""
