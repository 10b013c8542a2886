"""The `station` command. It parses, calls and prints; heavy libraries load inside each command."""
