"""Users' files as DataFrames. What their columns mean is for `features` to say."""
