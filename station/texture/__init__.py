"""Classes of texture, such as the grades of a metal under a microscope (section 7.2 of the paper)."""
