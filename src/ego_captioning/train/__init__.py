"""The one training loop, its objectives, the feature cache and the recipe schema."""
