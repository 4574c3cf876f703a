"""The DataFrames and Series of pandas, which are both called tables here."""
