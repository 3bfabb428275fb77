"""What each column is, and the matrices and bins that are built on that."""
