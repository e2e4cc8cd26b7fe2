"""The networks, in PyTorch. Needed to train and export, not to run a model."""
