"""From a notebook or a .py file to the definitions that the exercises need. Nothing here runs code."""
