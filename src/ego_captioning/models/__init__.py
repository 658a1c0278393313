"""Everything that travels to the Hub with the weights: one flat folder, sibling imports only."""
