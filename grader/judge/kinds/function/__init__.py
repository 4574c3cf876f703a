"""An exercise that is one function, called on drawn cases."""
