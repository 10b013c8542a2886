"""From stored frames to models."""
