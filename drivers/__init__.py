"""Device protocols, and a driver for each controller and camera."""
