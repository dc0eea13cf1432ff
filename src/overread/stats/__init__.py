"""Arrays in, estimates out. Knows no file, table or chart."""
