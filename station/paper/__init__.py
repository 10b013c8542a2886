"""The method of Grzegorzek (2009): wavelet features, normal densities, and a maximum likelihood search."""
