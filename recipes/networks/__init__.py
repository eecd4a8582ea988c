"""How the two neural front ends are trained; docs/models.md gives the commands."""
