"""InvCal and the proportion-SVMs, and their dual solver."""
