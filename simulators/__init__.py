"""A seeded world that stands in for the devices, below the drivers."""
