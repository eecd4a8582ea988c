"""How the two neural front ends are trained; docs/front-ends.md gives the commands."""
