"""The network service: sessions and limits once, and a file for each protocol."""
