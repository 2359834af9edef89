"""The augpod command."""
