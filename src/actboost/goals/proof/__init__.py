"""The mathematics of the claims: random draws, the bounds that follow, and the cheapest plans."""
