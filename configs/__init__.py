"""A commented `station.yaml` for each kind of rig."""
