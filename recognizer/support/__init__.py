"""What any part may need: errors, files, tables, compiled kernels and parallel work."""
