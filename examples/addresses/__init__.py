"""Street addresses from a directory the size of the United States, in two styles of dialogue."""
