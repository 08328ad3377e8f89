"""Choose the blocks that are main content: features, a model, and rules."""
