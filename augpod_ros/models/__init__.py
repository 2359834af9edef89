"""Networks: a frame in, dropout samples out."""
