"""Work on pixels: brightening, geometry and drawing."""
