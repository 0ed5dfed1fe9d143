"""Export to Quantinuum's ion traps: qubit reuse, offline compilation, costs, and counts to probabilities.

Names load on first use, so that a device's error rates can be had without waiting for pytket.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
