"""How the method's inner loops are compiled."""

import numba

import station.compiling  # noqa: F401

compiled = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
