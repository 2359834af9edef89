"""What every format is built from. It imports no format itself."""
