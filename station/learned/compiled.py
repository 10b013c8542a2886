"""How the method's inner loops are compiled."""

import numba

compiled = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
