"""Pictures. Importing this package does not import matplotlib; its modules do."""
