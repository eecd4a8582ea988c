"""How each bundled file is built. Run each as ``python -m recipes.NAME``."""
