"""Tables from and to files. `read`, `write` and `destination` are the ways in."""
