"""From the frame and arguments of a call to validated cases."""
