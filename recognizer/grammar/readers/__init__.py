"""One reader for each file format, and the linker that joins the files of a grammar."""
